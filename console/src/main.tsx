import { type ComponentType, type JSX, render } from "preact";
import { useEffect } from "preact/hooks";
import { login } from "./api";
import { language, t } from "./language";
import { Access } from "./pages/Access";
import { AssetPage } from "./pages/asset/AssetPage";
import { Catalog } from "./pages/Catalog";
import { Endpoints } from "./pages/Endpoints";
import { Lineage } from "./pages/Lineage";
import { Overview } from "./pages/Overview";
import { Pipelines } from "./pages/Pipelines";
import { Shares } from "./pages/Shares";
import { SignIn } from "./pages/SignIn";
import { Sql } from "./pages/Sql";
import { Upload } from "./pages/Upload";
import { Views } from "./pages/Views";
import { Shell } from "./parts/Shell";
import { Empty } from "./parts/States";
import { route } from "./route";
import { theme } from "./theme";

const PAGES = new Map<string, ComponentType>([
  ["", Overview],
  ["catalog", Catalog],
  ["asset", AssetPage],
  ["sql", Sql],
  ["upload", Upload],
  ["lineage", Lineage],
  ["pipelines", Pipelines],
  ["views", Views],
  ["endpoints", Endpoints],
  ["shares", Shares],
  ["access", Access],
]);

function App(): JSX.Element {
  const { page, item } = route.use();
  const user = login.use();
  document.documentElement.lang = language.use();
  document.documentElement.dataset.theme = theme.use();
  useEffect(() => scrollTo(0, 0), [page, item]);
  if (!user) return <SignIn />;
  const Page = PAGES.get(page);
  return <Shell user={user}>{Page ? <Page key={item} /> : <Empty title={t("There is no such page.")} />}</Shell>;
}

render(<App />, document.body);
