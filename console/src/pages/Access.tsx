// Users, grants and rules.
import type { JSX } from "preact";
import { login, query, quoteName, quoteText, tableName } from "../api";
import { t, word } from "../language";
import { Ask, change, Confirm, Field, toast, type Values } from "../parts/Actions";
import { Badge, Card, Heading, Tabs, Tags } from "../parts/Layout";
import { List } from "../parts/List";
import { useRows } from "../parts/States";
import { route } from "../route";
import { Audit } from "./Audit";

interface User {
  name: string;
  kind: string;
  is_admin: boolean;
  roles: string | null;
}

function Users(): JSX.Element {
  const isAdmin = login.value?.isAdmin;
  const create = async (value: Values): Promise<void> => {
    await query(`CREATE USER ${quoteName(value("name"))} PASSWORD ?`, [value("password")]);
    toast(t("Done"));
  };
  const name = (
    <Field label={t("Name")}>
      <input name="name" autocomplete="off" required />
    </Field>
  );
  const tools = (
    <>
      <Ask
        label={t("New role")}
        verb={t("Create")}
        submit={(value) => change(`CREATE ROLE ${quoteName(value("name"))}`)}
      >
        {name}
      </Ask>
      <Ask label={t("New user")} verb={t("Create")} isPrimary submit={create}>
        {name}
        <Field label={t("Password")}>
          <input name="password" type="password" autocomplete="new-password" required />
        </Field>
      </Ask>
    </>
  );
  const rowTools = (row: User): JSX.Element => (
    <>
      <Ask
        label={t("Add to a role")}
        verb={t("Add")}
        submit={(value) => change(`GRANT ${quoteName(value("name"))} TO ${quoteName(row.name)}`)}
      >
        {name}
      </Ask>
      <Confirm label={t("Drop")} what={row.name} sql={`DROP ${row.kind.toUpperCase()} ${quoteName(row.name)}`} />
    </>
  );
  return (
    <Card title={t("Users and roles")} tools={isAdmin && tools}>
      <List
        load={useRows<User>("FROM tarn_users() WHERE kind <> 'recipient' ORDER BY kind DESC, name")}
        empty={t("No rows")}
        columns={[
          [t("Name"), (row) => <strong>{row.name}</strong>],
          [t("Kind"), (row) => (row.is_admin ? <Badge tone="warn">{t("administrator")}</Badge> : word(row.kind))],
          [t("Roles"), (row) => <Tags list={row.roles} />, "wide"],
          ["", (row) => isAdmin && rowTools(row), "tools"],
        ]}
      />
    </Card>
  );
}

interface Grant {
  grantee: string;
  privilege: string;
  database: string | null;
  table_name: string | null;
  column_name: string | null;
  location: string | null;
}

/** As GRANT spells it. A table of an attached database has its schema in its name. */
function targetOf({ database, table_name, location }: Omit<Grant, "grantee" | "privilege" | "column_name">): string {
  const offering = /^(SHARE|ENDPOINT) (.*)$/.exec(location ?? "");
  if (offering) return `${offering[1]} ${quoteName(offering[2] ?? "")}`;
  if (location) return `LOCATION ${quoteText(location)}`;
  if (!database) return "*";
  if (!table_name) return `DATABASE ${quoteName(database)}`;
  const dot = table_name.indexOf(".");
  return dot < 0
    ? tableName(database, table_name)
    : `${tableName(database, table_name.slice(0, dot))}.${quoteName(table_name.slice(dot + 1))}`;
}

function Grants(): JSX.Element {
  const isAdmin = login.value?.isAdmin;
  const grant = (value: Values): Promise<void> =>
    change(
      `GRANT ${value("privilege")} ON ${targetOf({ database: value("database"), table_name: value("table"), location: null })} TO ${quoteName(value("to"))}`,
    );
  const tools = (
    <Ask label={t("New grant")} verb={t("Grant")} isPrimary submit={grant}>
      <Field label={t("User or role")}>
        <input name="to" required />
      </Field>
      <Field label={t("Privilege")}>
        <select name="privilege">
          {["SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "ALTER", "DROP", "ALL"].map((name) => (
            <option>{name}</option>
          ))}
        </select>
      </Field>
      <Field label={t("Database")}>
        <input name="database" defaultValue="default" required />
      </Field>
      <Field label={t("Table")} hint={t("Leave it empty for the whole database.")}>
        <input name="table" />
      </Field>
    </Ask>
  );
  const revoke = (row: Grant): string =>
    `REVOKE ${row.privilege}${row.column_name ? ` (${quoteName(row.column_name)})` : ""} ON ${targetOf(row)} FROM ${quoteName(row.grantee)}`;
  return (
    <Card title={t("Grants")} tools={isAdmin && tools}>
      <List
        load={useRows<Grant>("FROM tarn_grants()")}
        empty={t("No grants")}
        columns={[
          [t("Granted to"), (row) => <strong>{row.grantee}</strong>],
          [t("Privilege"), (row) => <code>{row.privilege}</code>],
          [
            t("On"),
            (row) =>
              row.location ??
              `${row.database ?? "*"}.${row.table_name ?? "*"}${row.column_name ? ` (${row.column_name})` : ""}`,
            "wide",
          ],
          ["", (row) => isAdmin && <Confirm label={t("Revoke")} what={row.privilege} sql={revoke(row)} />, "tools"],
        ]}
      />
    </Card>
  );
}

type Rule = Record<"kind" | "name" | "applies_to" | "expression", string> &
  Record<"database" | "table_name" | "column_name" | "tag", string | null>;

function Rules(): JSX.Element {
  return (
    <Card title={t("Policies and masks")}>
      <List
        load={useRows<Rule>("FROM tarn_rules()")}
        empty={t("No policies or masks")}
        hint={<code>CREATE POLICY name ON table TO role USING (condition)</code>}
        columns={[
          [t("Name"), (row) => <strong>{row.name}</strong>],
          [t("Kind"), (row) => word(row.kind)],
          [
            t("On"),
            (row) =>
              row.tag ? (
                <Tags list={row.tag} />
              ) : (
                `${row.database}.${row.table_name}${row.column_name ? ` (${row.column_name})` : ""}`
              ),
          ],
          [t("Applies to"), (row) => row.applies_to],
          [t("Rule"), (row) => <code>{row.expression}</code>, "wide"],
        ]}
      />
    </Card>
  );
}

export function Access(): JSX.Element {
  const { tab = "users" } = route.value.options;
  const labels = {
    users: t("Users and roles"),
    grants: t("Grants"),
    ...(login.value?.isAdmin && { rules: t("Policies and masks") }),
    audit: t("Audit log"),
  };
  return (
    <>
      <Heading title={t("Access")} about={t("Who may do what, and who has done what.")} />
      <Tabs labels={labels} chosen={tab} />
      {tab === "grants" ? <Grants /> : tab === "rules" ? <Rules /> : tab === "audit" ? <Audit /> : <Users />}
    </>
  );
}
