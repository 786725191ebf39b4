CREATE MATERIALIZED VIEW marts.revenue AS
SELECT day, province, plan, count(*) AS calls, sum(minutes) AS minutes, sum(fee) AS revenue
FROM detail.calls JOIN detail.subscribers ON subscribers.id = subscriber_id
GROUP BY ALL;

CREATE CHECK no_refunds ON marts.revenue (revenue >= 0);
