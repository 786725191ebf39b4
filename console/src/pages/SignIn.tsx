import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { signIn } from "../api";
import { t } from "../language";
import { Field, Form } from "../parts/Actions";
import { Brand, Preferences } from "../parts/Shell";

export function SignIn(): JSX.Element {
  useEffect(() => document.querySelector("input")?.focus(), []);
  return (
    <main class="door">
      <section class="card">
        <Brand />
        <h1>{t("Sign in to the lake")}</h1>
        <Form verb={t("Sign in")} submit={(value) => signIn(value("user"), value("password"))}>
          <Field label={t("User")}>
            <input name="user" autocomplete="username" required />
          </Field>
          <Field label={t("Password")} hint={t("The server's first start printed the password of admin.")}>
            <input name="password" type="password" autocomplete="current-password" required />
          </Field>
        </Form>
      </section>
      <div class="row">
        <Preferences />
      </div>
    </main>
  );
}
