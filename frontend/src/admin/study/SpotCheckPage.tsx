import { Paper, SimpleGrid } from "@mantine/core";
import { useSetState } from "@mantine/hooks";
import { IconPlus, IconZoomCheck } from "@tabler/icons-react";
import { api, client, type Schemas } from "@/api/client";
import { counted, formatPercent, formatTime } from "@/components/format";
import { className } from "@/components/labels";
import { Page } from "@/components/Page";
import { Empty, Loaded } from "@/components/states";
import { useProject } from "@/shell/context";
import { DialogButton, FormDialog } from "../shared/actions";
import { Card, Hint } from "../shared/Card";
import { useDefaults } from "../shared/defaults";
import { Choice, NumberField } from "../shared/fields";
import { EstimateFigure, Figure } from "../shared/figures";
import { ProgressBar } from "../shared/jobs";
import { NoModel } from "../shared/NoModel";
import { pollEvery, useProjectParams, useTrainedRounds } from "../shared/queries";
import { classWords } from "../shared/words";

export function SpotCheckPage() {
  const checks = api.useQuery(
    "get",
    "/api/v1/projects/{name}/spot-checks",
    { params: useProjectParams() },
    { refetchInterval: pollEvery(false) },
  );
  const trained = useTrainedRounds();
  const none = (
    <Empty title="No spot check yet" icon={IconZoomCheck}>
      Before you rely on the model's labels, have a random sample of them read blind. A goal does
      that by itself.
    </Empty>
  );
  return (
    <Page
      title="Spot check"
      description="How often is the model wrong about the slides that nobody has read?"
      actions={
        <DialogButton
          leftSection={<IconPlus size={16} />}
          disabled={!trained?.length}
          dialog={<Start />}
        >
          Start a spot check
        </DialogButton>
      }
    >
      <Loaded query={checks}>
        {({ items }) =>
          items.length > 0 ? (
            items.map((check, at) => (
              <SpotCheck key={check.id} number={items.length - at} check={check} />
            ))
          ) : (
            <Paper>{trained?.length === 0 ? <NoModel /> : none}</Paper>
          )
        }
      </Loaded>
    </Page>
  );
}

function Start() {
  const params = useProjectParams();
  const { scheme } = useProject();
  const [body, change] = useSetState({ ...useDefaults().spot_check, benign: "" });
  const unset =
    scheme.kind === "nominal" ? "The one called benign, negative or normal" : "The lowest grade";
  return (
    <FormDialog
      title="Start a spot check"
      action="Queue the slides"
      send={() =>
        client.POST("/api/v1/projects/{name}/spot-checks", {
          params,
          body: { ...body, benign: body.benign || null },
        })
      }
    >
      <Hint>
        The slides are drawn from those that only the last model has graded. Their readings are
        ordinary ones, and become their labels.
      </Hint>
      <NumberField
        label="Slides"
        min={1}
        value={body.slides}
        onChange={(slides) => change({ slides })}
      />
      {scheme.kind !== "isup" && (
        <Choice<string>
          label="The class that is not cancer"
          description="For the rate of missed cancers."
          words={{ "": unset, ...classWords(scheme) }}
          value={body.benign}
          onChange={(benign) => change({ benign })}
        />
      )}
      <NumberField label="Seed" min={0} value={body.seed} onChange={(seed) => change({ seed })} />
    </FormDialog>
  );
}

function SpotCheck({ check, number }: { check: Schemas["SpotCheckView"]; number: number }) {
  const { scheme } = useProject();
  const { sampled, unanswered } = check;
  const benign = check.benign && `“${className(scheme, check.benign)}”`;
  return (
    <Card
      title={`Spot check ${number}`}
      description={`Drawn ${formatTime(check.created_at)} from ${counted(check.model_graded, "slide")} graded only by the model of round ${check.round}.`}
    >
      <ProgressBar
        text={`${(sampled - unanswered).toLocaleString()} of ${counted(sampled, "slide")} answered`}
        share={1 - unanswered / (sampled || 1)}
      />
      <SimpleGrid cols={{ base: 1, xs: 2, md: 4 }} spacing="xl">
        <Rate name="Errors" tally={check.errors} of="that people labelled" />
        <Rate
          name="Missed cancers"
          tally={check.missed_cancers}
          of={`that people found not ${benign}`}
        />
        <Rate
          name="Wrongly cleared"
          tally={check.wrongly_cleared}
          of={`that the model called ${benign}`}
        />
        {check.pseudo_label_errors.of > 0 && (
          <Rate name="Wrong pseudo-labels" tally={check.pseudo_label_errors} of="that had one" />
        )}
      </SimpleGrid>
      <Hint>
        Only first, blind answers count.
        {check.differences.count > 0 &&
          ` Another reader is asked where one differs from the model, as ${check.differences.count.toLocaleString()} did.`}
        {check.unconfirmed > 0 &&
          ` Errors that rest on one reader, and may be that reader's: ${check.unconfirmed.toLocaleString()}.`}
        {unanswered > 0 && " The rates leave out slides that are unread or disputed."}
        {check.not_counted > 0 &&
          ` Not read blind, given no grade or erased: ${check.not_counted.toLocaleString()}. An admin's readings are not blind.`}
      </Hint>
    </Card>
  );
}

function Rate({ name, tally, of }: { name: string; tally: Schemas["Tally"] | null; of: string }) {
  if (!tally) return null;
  return (
    <div>
      {tally.rate ? (
        <EstimateFigure
          name={name}
          estimate={tally.rate}
          format={(share) => formatPercent(share, 1)}
        />
      ) : (
        <Figure name={name} value="–" />
      )}
      <Hint>
        {tally.count.toLocaleString()} of {counted(tally.of, "slide")} {of}
      </Hint>
    </div>
  );
}
