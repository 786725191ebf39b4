CREATE TABLE detail.calls (call_id BIGINT PRIMARY KEY, subscriber_id BIGINT, day DATE, minutes INT, fee DECIMAL(12,2));

-- Rates the calls that are new or corrected since the last run, by the plan that the caller has now.
INSERT INTO detail.calls
SELECT call_id, subscriber_id, started::DATE, ceil(seconds / 60) AS minutes,
       minutes::INT * rate * CASE kind WHEN 'long_distance' THEN 2 ELSE 1 END
FROM hudi_table_changes('raw.calls', 'latest_state', $since)
LEFT JOIN raw.subscribers ON subscribers.id = subscriber_id
LEFT JOIN raw.plans ON plans.id = plan_id;

CREATE CHECK known_caller ON detail.calls FOREIGN KEY (subscriber_id) REFERENCES raw.subscribers (id);
CREATE CHECK recent ON detail.calls WARN FRESH (day) WITHIN INTERVAL 2 DAY;
