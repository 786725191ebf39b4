import type { JSX } from "preact";
import { t } from "../language";
import { Card, Heading } from "../parts/Layout";
import { LineageGraph } from "../parts/LineageGraph";

export function Lineage(): JSX.Element {
  return (
    <>
      <Heading title={t("Lineage")} about={t("What is made from what. Open a table to follow one of its columns.")} />
      <Card>
        <LineageGraph />
      </Card>
    </>
  );
}
