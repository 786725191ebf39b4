CREATE TABLE detail.subscribers TBLPROPERTIES (primaryKey = 'id') AS
SELECT subscribers.id, province, plans.name AS plan
FROM raw.subscribers JOIN raw.plans ON plans.id = plan_id;
