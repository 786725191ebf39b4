CREATE INGESTION raw.plans FROM $crm WITH (source_table = 'public.plans');

CREATE CHECK sane_rate ON raw.plans (rate BETWEEN 0 AND 10);
