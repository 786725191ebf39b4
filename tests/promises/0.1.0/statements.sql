-- These made lake.tar.gz, and must keep working.
CREATE DATABASE shop COMMENT 'A small shop';
CREATE TABLE shop.orders (id BIGINT, ver BIGINT, customer INT, fee DECIMAL(9,2), day STRING) USING hudi
  PARTITIONED BY (day) TBLPROPERTIES (type = 'mor', primaryKey = 'id', orderingFields = 'ver',
    'hoodie.clean.commits.retained' = '1000');
CREATE TABLE shop.customers (id INT, name STRING, phone STRING, region STRING) USING hudi
  TBLPROPERTIES (type = 'cow', primaryKey = 'id');
CREATE TABLE shop.old (id INT, n INT) USING hudi TBLPROPERTIES (primaryKey = 'id', 'hoodie.table.version' = '6',
  'hoodie.index.type' = 'BUCKET', 'hoodie.bucket.index.num.buckets' = '2');
INSERT INTO shop.customers VALUES (1, 'c1', '5550101', 'north'), (2, 'c2', '5550102', 'south');
INSERT INTO shop.orders SELECT range, 5, range % 2 + 1, range, 'd' || range % 2 FROM range(1, 9);
INSERT INTO shop.old VALUES (1, 1), (2, 2);
UPDATE shop.old SET n = 20 WHERE id = 2;
ALTER TABLE shop.old ADD COLUMNS (note STRING);
ALTER TABLE shop.old RENAME COLUMN n TO amount;
UPDATE shop.orders SET fee = 10 WHERE id = 1;
CALL run_compaction(op => 'run', table => 'shop.orders');
CALL create_savepoint(table => 'shop.orders');
BEGIN;
MERGE INTO shop.orders o USING (SELECT 2 AS id) s ON o.id = s.id WHEN MATCHED THEN UPDATE SET fee = 20, ver = 6;
DELETE FROM shop.orders WHERE id = 8;
COMMIT;

CREATE VIEW shop.large AS SELECT id FROM shop.orders WHERE fee >= 10;
CREATE MATERIALIZED VIEW shop.revenue REFRESH ON DEMAND AS
  SELECT region, sum(fee) AS fee, count(*) AS n FROM shop.orders o JOIN shop.customers c ON c.id = o.customer GROUP BY ALL;
CREATE CHECK positive ON shop.orders (fee > 0);
CHECK TABLE shop.orders;

CREATE USER admin PASSWORD 'not-a-real-password' ADMIN;
CREATE USER reader PASSWORD 'not-a-real-password';
CREATE ROLE north;
GRANT north TO reader;
GRANT SELECT ON shop.customers TO north;
CREATE POLICY own ON shop.customers TO north USING (region = 'north');
SET TAG pii ON shop.customers (phone);
CREATE MASK last2 ON TAG pii USING (mask_show_last_n(value, 2));
CREATE TENANT other WITH (queries = 2);

CREATE ENDPOINT fee_of (id BIGINT) AS SELECT fee::INT AS fee FROM shop.orders WHERE id = $id;
GRANT EXECUTE ON ENDPOINT fee_of TO north;
CREATE SHARE outside;
ALTER SHARE outside ADD TABLE shop.revenue;
HARVEST WITH PROFILES;
ALTER ASSET shop.orders SET (owner = 'billing', description = '订单');
