import { IconChartArea } from "@tabler/icons-react";
import { api, type Schemas } from "@/api/client";
import { describeSize } from "@/components/areas";
import { Label } from "@/components/labels";
import { Page } from "@/components/Page";
import { Empty, Loaded } from "@/components/states";
import { Card, Hint } from "../shared/Card";
import { useProjectParams } from "../shared/queries";
import { SPLITS } from "../shared/words";
import { SET, SlideLink } from "../table/columns";
import { type Column, DataTable } from "../table/DataTable";
import { ServerTable } from "../table/ServerTable";

type View = Schemas["AreasView"];
type Agreement = Schemas["FigureAgreement"];

const FIGURES: Record<string, { title: string; format: (value: number) => string }> = {
  tumour_length_mm: { title: "Tumour length", format: (value) => `${value.toFixed(1)} mm` },
  percent_pattern_4: {
    title: "Pattern 4 of the tumour",
    format: (value) => `${value.toFixed(0)}%`,
  },
};

export function AreasPage() {
  const areas = api.useQuery("get", "/api/v1/projects/{name}/areas", {
    params: useProjectParams(),
  });
  return (
    <Page
      title="Areas"
      description="The model's estimates from its map of each slide. No person measured them."
    >
      <Loaded query={areas}>
        {(view) =>
          view ? (
            <>
              {view.agreement.length > 0 && <AgreementCard view={view} />}
              <SlideAreas view={view} />
            </>
          ) : (
            <Empty title="No map yet" icon={IconChartArea}>
              A round of the strategy “auto” maps whole slides, where their patches decide the
              label.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function AgreementCard({ view }: { view: View }) {
  const signed = (value: number) =>
    value.toLocaleString(undefined, { signDisplay: "exceptZero", maximumFractionDigits: 1 });
  const measure = (
    title: string,
    cell: (closeness: Schemas["Closeness"]) => string | undefined,
  ): Column<Agreement> => ({
    title,
    kind: "number",
    cell: ({ closeness }) => closeness && cell(closeness),
  });
  return (
    <Card
      title={`Round ${view.round} against the readers' own figures`}
      description="A difference is the model's figure less the readers'."
    >
      <DataTable
        label="Agreement"
        rows={view.agreement}
        columns={[
          { title: "Figure", cell: ({ title, unit }) => (unit ? `${title} (${unit})` : title) },
          SET,
          { title: "Slides", kind: "number", cell: (row) => row.slides },
          { title: "Not measured", kind: "number", cell: (row) => row.unmeasured },
          measure("Mean difference", (own) => signed(own.mean_difference)),
          measure("95% limits", (own) => `${signed(own.low)} to ${signed(own.high)}`),
          measure("Mean error", (own) => own.mean_absolute_difference.toFixed(1)),
          measure("Concordance", (own) => own.concordance?.toFixed(2)),
        ]}
      />
      {view.agreement.some(({ closeness }) => !closeness) && (
        <Hint>A row needs five patients with a figure from both the readers and the model.</Hint>
      )}
    </Card>
  );
}

function SlideAreas({ view }: { view: View }) {
  // The final table has these columns only while its round has a map.
  const value = <Value,>(row: object, key: string) => (row as Record<string, Value | null>)[key];
  const figure = (key: string): Column<object> => ({
    title: FIGURES[key]?.title ?? key,
    sort: `model_${key}`,
    kind: "number",
    cell(row) {
      const number = value<number>(row, `model_${key}`);
      return number == null ? null : FIGURES[key]?.format(number);
    },
  });
  const area = (name: string): Column<object> => ({
    title: name,
    sort: `model_share_${name}`,
    kind: "number",
    cell(row) {
      const [share, mm2] = ["share", "mm2"].map((of) => value<number>(row, `model_${of}_${name}`));
      return share == null ? null : describeSize(share, mm2);
    },
  });
  return (
    <ServerTable
      label="Areas"
      path="/api/v1/projects/{name}/slides"
      search="File or patient"
      filters={[{ name: "split", title: "Set", words: SPLITS }]}
      columns={[
        { title: "Slide", sort: "file", cell: (row) => <SlideLink id={row.id} file={row.file} /> },
        { title: "Model's label", cell: (row) => <Label label={row.model_label} short /> },
        ...view.classes.slice(1).map(area),
        ...view.figures.map(figure),
        {
          title: "Withheld",
          kind: "prose",
          cell: (row) => value<string>(row, "model_areas_withheld"),
        },
      ]}
      empty={null}
    />
  );
}
