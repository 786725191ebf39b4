import { X } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { query, quoteName, save, tableName } from "../api";
import { t } from "../language";
import { Action, Ask, change, Confirm, Dialog, Field } from "../parts/Actions";
import { Card, Heading, When } from "../parts/Layout";
import { List } from "../parts/List";
import { useRows } from "../parts/States";
import { href } from "../route";

interface Share {
  name: string;
  comment: string | null;
  tables: string[] | null;
  recipients: string[];
}

interface Recipient {
  name: string;
  expires: string | null;
}

const SHARES = `SELECT name, comment, list(table_name ORDER BY table_name) FILTER (table_name IS NOT NULL) AS tables,
  (SELECT coalesce(list(grantee), []) FROM tarn_grants() WHERE location = 'SHARE ' || name) AS recipients
  FROM tarn_shares() GROUP BY name, comment ORDER BY name`;

const RECIPIENTS = `SELECT name, max(expires) AS expires FROM tarn_users() LEFT JOIN tarn_tokens() ON user_name = name
  WHERE kind = 'recipient' GROUP BY name ORDER BY name`;

const toTable = (asset: string): string =>
  tableName(asset.slice(0, asset.indexOf(".")), asset.slice(asset.indexOf(".") + 1));

function Removable({ label, link, sql }: { label: string; link?: string; sql: string }): JSX.Element {
  return (
    <span class="badge plain removable">
      <a href={link}>{label}</a>
      <Action work={() => change(sql)}>
        <X size={12} aria-hidden={false} role="img" aria-label={t("Remove {0}", label)} />
      </Action>
    </span>
  );
}

function ShareTools({ share, recipients }: { share: Share; recipients: Recipient[] }): JSX.Element {
  const name = quoteName(share.name);
  return (
    <>
      <Ask
        label={t("Add a table")}
        verb={t("Add")}
        submit={(value) =>
          change(
            `ALTER SHARE ${name} ADD TABLE ${toTable(value("table").includes(".") ? value("table") : `default.${value("table")}`)}`,
          )
        }
      >
        <Field label={t("Table")} hint={t("Each recipient sees it through their own policies and masks.")}>
          <input name="table" placeholder="database.name" required />
        </Field>
      </Ask>
      <Ask
        label={t("Grant")}
        verb={t("Grant")}
        submit={(value) => change(`GRANT SELECT ON SHARE ${name} TO RECIPIENT ${quoteName(value("to"))}`)}
      >
        <Field label={t("Recipient")}>
          <select name="to" required>
            {recipients.map((each) => (
              <option value={each.name}>{each.name}</option>
            ))}
          </select>
        </Field>
      </Ask>
      <Confirm label={t("Drop")} what={share.name} sql={`DROP SHARE ${name}`} />
    </>
  );
}

function Credentials({ profile, onClose }: { profile: string; onClose: () => void }): JSX.Element {
  return (
    <Dialog title={t("The recipient's profile")} onClose={onClose}>
      <p>{t("Send this file to the partner, who opens it with a Delta Sharing client. It is shown only now.")}</p>
      <pre class="code">{profile}</pre>
      <footer class="row">
        <button onClick={onClose}>{t("Close")}</button>
        <button class="primary" onClick={() => save("config.share", [profile])}>
          {t("Download")}
        </button>
      </footer>
    </Dialog>
  );
}

export function Shares(): JSX.Element {
  const shares = useRows<Share>(SHARES);
  const recipients = useRows<Recipient>(RECIPIENTS);
  const [profile, setProfile] = useState("");
  const issue = async (start: string, days: string): Promise<void> => {
    const [made] = await query<{ token: string }>(`${start} EXPIRES INTERVAL ${parseInt(days)} DAY`);
    const reply = await fetch("./delta-sharing/profile", {
      headers: { Authorization: `Bearer ${made?.token}` },
      credentials: "omit",
    });
    setProfile(JSON.stringify(await reply.json(), null, 2));
  };
  const days = (
    <Field label={t("Days until the token expires")}>
      <input name="days" type="number" min={1} max={3650} defaultValue="30" required />
    </Field>
  );
  const name = (
    <Field label={t("Name")}>
      <input name="name" required />
    </Field>
  );
  const recipientTools = (row: Recipient): JSX.Element => (
    <>
      <Ask
        label={t("New token")}
        verb={t("Create")}
        submit={(value) => issue(`CREATE TOKEN FOR ${quoteName(row.name)}`, value("days"))}
      >
        {days}
      </Ask>
      <Confirm label={t("Drop")} what={row.name} sql={`DROP RECIPIENT ${quoteName(row.name)}`} />
    </>
  );
  return (
    <>
      <Heading title={t("Shares")} about={t("Tables that partners read through the open Delta Sharing protocol.")}>
        <Ask
          label={t("New recipient")}
          verb={t("Create")}
          submit={(value) => issue(`CREATE RECIPIENT ${quoteName(value("name"))}`, value("days"))}
        >
          {name}
          {days}
        </Ask>
        <Ask
          label={t("New share")}
          verb={t("Create")}
          isPrimary
          submit={(value) => change(`CREATE SHARE ${quoteName(value("name"))}`)}
        >
          {name}
        </Ask>
      </Heading>
      <Card title={t("Shares")}>
        <List
          load={shares}
          empty={t("No shares yet")}
          columns={[
            [
              t("Name"),
              (row) => (
                <>
                  <strong>{row.name}</strong>
                  <small>{row.comment}</small>
                </>
              ),
            ],
            [
              t("Tables"),
              (row) =>
                row.tables?.map((table) => (
                  <Removable
                    label={table}
                    link={href("asset", table)}
                    sql={`ALTER SHARE ${quoteName(row.name)} REMOVE TABLE ${toTable(table)}`}
                  />
                )),
              "wide",
            ],
            [
              t("Recipients"),
              (row) =>
                row.recipients.map((to) => (
                  <Removable
                    label={to}
                    sql={`REVOKE SELECT ON SHARE ${quoteName(row.name)} FROM RECIPIENT ${quoteName(to)}`}
                  />
                )),
            ],
            ["", (row) => <ShareTools share={row} recipients={recipients.value ?? []} />, "tools"],
          ]}
        />
      </Card>
      <Card title={t("Recipients")}>
        <List
          load={recipients}
          empty={t("No recipients yet")}
          columns={[
            [t("Name"), (row) => row.name, "wide"],
            [t("Token expires"), (row) => <When time={row.expires} />],
            ["", recipientTools, "tools"],
          ]}
        />
      </Card>
      {profile && <Credentials profile={profile} onClose={() => setProfile("")} />}
    </>
  );
}
