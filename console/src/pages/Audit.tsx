import type { JSX } from "preact";
import { t, word } from "../language";
import { Card, State, When } from "../parts/Layout";
import { List } from "../parts/List";
import { useRows } from "../parts/States";
import { route, setOptions } from "../route";

const MAX_ROWS = 200;

type Event = Record<"time" | "event" | "outcome" | "protocol", string> &
  Record<"user_name" | "statement" | "detail", string | null>;

// The console's own pages read only tarn's lists, and would fill the screen.
const EVENTS = `FROM tarn_audit() WHERE $1 IN ('', outcome) AND contains(lower(concat_ws(' ', user_name, statement, detail)), lower($2))
  AND NOT (event = 'statement' AND outcome = 'ok' AND detail IS NULL AND contains(statement, 'FROM tarn_'))
  ORDER BY time DESC LIMIT ${MAX_ROWS}`;

export function Audit(): JSX.Element {
  const { outcome = "", find = "" } = route.value.options;
  const events = useRows<Event>(EVENTS, [outcome, find]);
  const tools = (
    <>
      <input
        type="search"
        aria-label={t("Filter")}
        placeholder={t("Filter")}
        defaultValue={find}
        onChange={(event) => setOptions({ find: event.currentTarget.value })}
      />
      <select
        aria-label={t("Outcome")}
        value={outcome}
        onChange={(event) => setOptions({ outcome: event.currentTarget.value })}
      >
        <option value="">{t("All")}</option>
        {["ok", "denied", "failed"].map((name) => (
          <option value={name}>{word(name)}</option>
        ))}
      </select>
    </>
  );
  return (
    <Card title={t("Audit log")} tools={tools}>
      <List
        load={events}
        empty={t("No events match")}
        columns={[
          [t("Time"), (row) => <When time={row.time} />],
          [t("User"), (row) => row.user_name],
          [t("Event"), (row) => word(row.event)],
          [t("Outcome"), (row) => <State of={row.outcome} />],
          [t("Protocol"), (row) => row.protocol],
          [
            t("Detail"),
            (row) => (
              <>
                <code class="clamp">{row.statement}</code>
                <small>{row.detail}</small>
              </>
            ),
            "wide",
          ],
        ]}
      />
      <p class="note">{t("The latest {0}, without reads of tarn's own lists.", MAX_ROWS)}</p>
    </Card>
  );
}
