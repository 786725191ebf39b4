import { parse, stringify } from "lossless-json";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { login, quoteName, quoteText, request } from "../api";
import { count, duration } from "../format";
import { t } from "../language";
import { Ask, change, Confirm, Field, Form, type Values } from "../parts/Actions";
import { Badge, Card, Figure, Heading } from "../parts/Layout";
import { List } from "../parts/List";
import { Empty, Loaded, useLoad, useRows } from "../parts/States";
import { href, route } from "../route";

interface Endpoint {
  name: string;
  version: number;
  path: string;
  parameters: string | null;
  comment: string | null;
  rate: number | null;
  rate_seconds: number | null;
  query: string | null;
  requests: number | null;
  hit_share: number | null;
  mean_ms: number | null;
  refused: number | null;
}

interface Parameter {
  name: string;
  required: boolean;
  schema: { description?: string };
}

const ENDPOINTS = `FROM tarn_endpoints() LEFT JOIN (
  SELECT name, sum(requests)::BIGINT AS requests, sum(cache_hits) / sum(requests) AS hit_share,
    sum(total_ms) / sum(requests) AS mean_ms, sum(rate_limited + failed)::BIGINT AS refused
  FROM tarn_endpoint_usage() GROUP BY name) USING (name) WHERE is_latest ORDER BY name`;

const percent = (share: number | null): string => (share === null ? "–" : `${Math.round(share * 100)}%`);

function Trial({ endpoint }: { endpoint: Endpoint }): JSX.Element {
  const [answer, setAnswer] = useState<{ path: string; cache: string | null; body: string }>();
  const parameters = useLoad(async () => {
    const reply = await request(`/v1/endpoints/${endpoint.name}/openapi.json`);
    const { paths } = (await reply.json()) as { paths: Record<string, { get: { parameters: Parameter[] } }> };
    return paths[endpoint.path]?.get.parameters.filter(({ schema }) => schema.description) ?? [];
  }, [endpoint.path]);
  const send = async (value: Values): Promise<void> => {
    const given = (parameters.value ?? []).map(({ name }) => [name, value(name)]).filter(([, text]) => text);
    const path = `${endpoint.path}${given.length > 0 ? "?" : ""}${new URLSearchParams(given)}`;
    setAnswer(undefined);
    const reply = await request(path);
    setAnswer({
      path,
      cache: reply.headers.get("Tarn-Cache"),
      body: stringify(parse(await reply.text()), null, 2) ?? "",
    });
  };
  return (
    <div class="pair">
      <Card title={t("Try it")}>
        <Loaded load={parameters}>
          {(all) => (
            <Form verb={t("Send")} submit={send}>
              {all.map(({ name, required, schema }) => (
                <Field label={name} hint={schema.description}>
                  <input name={name} required={required} />
                </Field>
              ))}
            </Form>
          )}
        </Loaded>
      </Card>
      <Card title={t("Answer")} tools={answer?.cache === "hit" && <Badge tone="good">{t("from the cache")}</Badge>}>
        {answer ? (
          <>
            <pre class="code">{`curl -H "Authorization: Bearer $TOKEN" '${new URL(`.${answer.path}`, location.href).href}'`}</pre>
            <pre class="code">{answer.body}</pre>
          </>
        ) : (
          <Empty title={t("Send a request to see its answer")} />
        )}
      </Card>
    </div>
  );
}

function Details({ endpoint }: { endpoint: Endpoint }): JSX.Element {
  const name = quoteName(endpoint.name);
  return (
    <>
      <p class="crumbs">
        <a href={href("endpoints")}>{t("Endpoints")}</a>
        <Badge>GET {endpoint.path}</Badge>
      </p>
      <Heading title={endpoint.name} about={endpoint.comment}>
        {login.value?.isAdmin && (
          <>
            <Ask
              label={t("Grant")}
              verb={t("Grant")}
              submit={(value) => change(`GRANT EXECUTE ON ENDPOINT ${name} TO ${quoteName(value("to"))}`)}
            >
              <Field label={t("User or role")}>
                <input name="to" required />
              </Field>
            </Ask>
            <Confirm label={t("Drop")} what={endpoint.name} sql={`DROP ENDPOINT ${name}`} />
          </>
        )}
      </Heading>
      <div class="figures small">
        <Figure label={t("Requests")} value={count(endpoint.requests ?? 0)} />
        <Figure label={t("Cache hits")} value={percent(endpoint.hit_share)} />
        <Figure label={t("Mean time")} value={duration(endpoint.mean_ms)} />
        <Figure label={t("Refused or failed")} value={count(endpoint.refused ?? 0)} />
        <Figure
          label={t("Rate limit")}
          value={endpoint.rate ? t("{0} in {1} s", count(endpoint.rate), count(endpoint.rate_seconds)) : "–"}
        />
      </div>
      <Trial endpoint={endpoint} />
      {endpoint.query && (
        <Card title="SQL">
          <pre class="code">{endpoint.query}</pre>
        </Card>
      )}
    </>
  );
}

function Publish(): JSX.Element {
  const create = (value: Values): Promise<void> =>
    change(
      `CREATE OR REPLACE ENDPOINT ${quoteName(value("name"))} (${value("parameters")}) COMMENT ${quoteText(value("comment"))} AS ${value("query")}`,
    );
  return (
    <Ask label={t("New endpoint")} verb={t("Publish")} isPrimary submit={create}>
      <Field label={t("Name")} hint={t("A name that is taken gets a new version.")}>
        <input name="name" required />
      </Field>
      <Field label={t("Description")}>
        <input name="comment" />
      </Field>
      <Field label={t("Parameters")}>
        <input name="parameters" class="mono" placeholder="day DATE, count INT DEFAULT 10" />
      </Field>
      <Field label={t("Query")}>
        <textarea name="query" class="mono" rows={5} placeholder="SELECT … WHERE day = $day" required />
      </Field>
    </Ask>
  );
}

export function Endpoints(): JSX.Element {
  const endpoints = useRows<Endpoint>(ENDPOINTS, [], 3000);
  const chosen = endpoints.value?.find(({ name }) => name === route.value.item);
  if (chosen) return <Details endpoint={chosen} />;
  return (
    <>
      <Heading title={t("Endpoints")} about={t("Queries that are published as HTTP routes.")}>
        {login.value?.isAdmin && <Publish />}
      </Heading>
      <Card>
        <List
          load={endpoints}
          empty={t("No endpoints yet")}
          columns={[
            [
              t("Name"),
              (row) => (
                <>
                  <a href={href("endpoints", row.name)}>{row.name}</a>
                  <small>{row.comment}</small>
                </>
              ),
              "wide",
            ],
            [t("Version"), (row) => `v${row.version}`],
            [t("Parameters"), (row) => <code class="range">{row.parameters}</code>],
            [t("Requests"), (row) => count(row.requests ?? 0), "number"],
            [t("Cache hits"), (row) => percent(row.hit_share), "number"],
          ]}
        />
      </Card>
    </>
  );
}
