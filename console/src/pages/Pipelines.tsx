import type { JSX } from "preact";
import { quoteName, run } from "../api";
import { duration } from "../format";
import { t, word } from "../language";
import { Action, toast } from "../parts/Actions";
import { Graph } from "../parts/Graph";
import { Card, Heading, State, toneOf, When } from "../parts/Layout";
import { List } from "../parts/List";
import { Empty, Loaded, useRows } from "../parts/States";
import { href, route, setOptions, withOptions } from "../route";

const EVERY_MS = 2000;

interface Pipeline {
  name: string;
  is_deployed: boolean;
  cron: string | null;
  due: string | null;
  state: string | null;
  created: string | null;
}

interface Run {
  id: string;
  cause: string;
  date: string;
  state: string;
  created: string;
  ms: number | null;
  failure: string | null;
}

interface Step {
  step: string;
  state: string;
  ms: number | null;
  log: string | null;
  needs: string | null;
}

const PIPELINES = `SELECT name, timezone IS NOT NULL AS is_deployed, cron, due, state, created FROM tarn_pipelines()
  FULL JOIN (SELECT DISTINCT ON (pipeline) pipeline AS name, state, created FROM tarn_runs() ORDER BY pipeline, created DESC) USING (name) ORDER BY name`;

function Start({ pipeline }: { pipeline?: Pipeline }): JSX.Element | null {
  if (!pipeline?.is_deployed) return null;
  const start = async (): Promise<void> => {
    await run(`RUN PIPELINE ${quoteName(pipeline.name)}`);
    setOptions({ run: "" });
    toast(t("The run is queued."));
  };
  return <Action work={start}>{t("Run now")}</Action>;
}

function Steps({ of }: { of: Run }): JSX.Element {
  const steps = useRows<Step>(
    "SELECT *, datediff('ms', started, ended) AS ms FROM tarn_run_steps() WHERE run = $1",
    [of.id],
    EVERY_MS,
  );
  const draw = (rows: Step[]): JSX.Element => {
    const chosen =
      rows.find((row) => row.step === route.value.options.step) ??
      rows.find((row) => row.state === "failed") ??
      rows[0];
    if (!chosen) return <Empty title={of.failure ?? t("No step has started yet")} />;
    const nodes = rows.map((row) => ({
      id: row.step,
      title: row.step,
      detail: `${word(row.state)} · ${duration(row.ms)}`,
      tone: toneOf(row.state),
      link: withOptions({ run: of.id, step: row.step }),
      isChosen: row === chosen,
    }));
    const edges = rows.flatMap((row) => row.needs?.split("\n").map((need): [string, string] => [need, row.step]) ?? []);
    return (
      <>
        <Graph title={t("Steps")} nodes={nodes} edges={edges} />
        <h3>{t("Log of {0}", chosen.step)}</h3>
        <pre class="code">{chosen.log ?? t("It logged nothing.")}</pre>
      </>
    );
  };
  return (
    <Card title={t("Run {0}", of.id)} tools={<State of={of.state} />}>
      <Loaded load={steps}>{draw}</Loaded>
    </Card>
  );
}

function Runs({ name, pipeline }: { name: string; pipeline?: Pipeline }): JSX.Element {
  const runs = useRows<Run>(
    "SELECT *, datediff('ms', created, ended) AS ms FROM tarn_runs() WHERE pipeline = $1 ORDER BY id = $2 DESC, created DESC LIMIT 50",
    [name, route.value.options.run ?? ""],
    EVERY_MS,
  );
  const chosen = runs.value?.[0];
  const newestFirst = { ...runs, value: runs.value?.toSorted((a, b) => b.created.localeCompare(a.created)) };
  return (
    <>
      <p class="crumbs">
        <a href={href("pipelines")}>{t("Pipelines")}</a>
      </p>
      <Heading
        title={name}
        about={
          pipeline?.due && (
            <>
              {t("Next run")} <When time={pipeline.due} />
            </>
          )
        }
      >
        <Start pipeline={pipeline} />
      </Heading>
      {chosen && <Steps of={chosen} />}
      <Card title={t("Runs")}>
        <List
          load={newestFirst}
          empty={t("No runs yet")}
          columns={[
            [
              t("Started"),
              (row) => (
                <a href={withOptions({ run: row.id, step: "" })}>
                  <When time={row.created} />
                </a>
              ),
            ],
            [t("State"), (row) => <State of={row.state} />],
            [t("Cause"), (row) => word(row.cause)],
            [t("Date"), (row) => row.date],
            [t("Took"), (row) => duration(row.ms), "number"],
            [t("Detail"), (row) => row.failure, "wide"],
          ]}
        />
      </Card>
    </>
  );
}

export function Pipelines(): JSX.Element {
  const { item } = route.value;
  const pipelines = useRows<Pipeline>(PIPELINES, [], 5000);
  if (item) return <Runs name={item} pipeline={pipelines.value?.find(({ name }) => name === item)} />;
  return (
    <>
      <Heading title={t("Pipelines")} about={t("Folders of SQL files, and their runs.")} />
      <Card>
        <List
          load={pipelines}
          empty={t("No pipelines yet")}
          hint={<code>tarn run FOLDER --deploy</code>}
          columns={[
            [t("Name"), (row) => <a href={href("pipelines", row.name)}>{row.name}</a>, "wide"],
            [t("State"), (row) => row.state && <State of={row.state} />],
            [t("Last run"), (row) => <When time={row.created} />],
            [t("Schedule"), (row) => <code>{row.cron ?? "–"}</code>],
            [t("Next run"), (row) => <When time={row.due} />],
            ["", (row) => <Start pipeline={row} />, "tools"],
          ]}
        />
      </Card>
    </>
  );
}
