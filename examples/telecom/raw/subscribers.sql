-- Copies the table at first, and then follows PostgreSQL's log.
CREATE INGESTION raw.subscribers FROM $crm WITH (source_table = 'public.subscribers');
