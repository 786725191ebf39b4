-- Each file is loaded once. A switch may send a call again, and the later version wins.
CREATE INGESTION raw.calls FROM $calls WITH (key = 'call_id', order_by = 'version', timezone = 'Asia/Shanghai');

CREATE CHECK has_caller ON raw.calls NOT NULL (subscriber_id, started);
CREATE CHECK known_kind ON raw.calls (kind IN ('local', 'long_distance'));
