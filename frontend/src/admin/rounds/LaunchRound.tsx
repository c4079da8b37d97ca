import { Checkbox, Group, SimpleGrid } from "@mantine/core";
import { useSetState } from "@mantine/hooks";
import { IconPlayerPlay } from "@tabler/icons-react";
import { useState } from "react";
import { client, type Schemas } from "@/api/client";
import { counted } from "@/components/format";
import { DialogButton, FormDialog } from "../shared/actions";
import { Hint } from "../shared/Card";
import { useDefaults } from "../shared/defaults";
import { Choice, Folded, NumberField, toPercent } from "../shared/fields";
import {
  isUnderWay,
  type Round,
  useOverview,
  useProjectParams,
  useRounds,
} from "../shared/queries";
import { QuestionChoice, useLearnable } from "./QuestionChoice";
import { ENGINES, PATIENT_AWARENESS, RECIPES } from "./words";

type Settings = Required<Schemas["RoundSettings-Output"]>;

export function LaunchButton({ variant }: { variant?: "default" }) {
  const rounds = useRounds().data;
  const overview = useOverview().data;
  return (
    <DialogButton
      variant={variant}
      leftSection={<IconPlayerPlay size={16} />}
      disabled={
        !rounds ||
        rounds.some((each) => isUnderWay(each) && !each.by_goal) ||
        !overview?.slides.ready
      }
      dialog={rounds && overview && <LaunchDialog rounds={rounds} overview={overview} />}
    >
      Launch a round
    </DialogButton>
  );
}

interface LaunchDialogProps {
  rounds: Round[];
  overview: Schemas["Overview"];
}

/** It starts from the settings of the last round that was not an audit. */
function LaunchDialog({ rounds, overview }: LaunchDialogProps) {
  const asked = useLearnable();
  const last = rounds.findLast(
    ({ settings, question, by_goal }) =>
      !by_goal && settings.informative !== 0 && question in asked,
  );
  const params = useProjectParams();
  const { round: usualSettings, strategies, learners } = useDefaults();
  const [settings, change] = useSetState((last?.settings ?? usualSettings) as Settings);
  const lastRecipe = last?.settings.engine === "finetune" && { last: `As in round ${last.number}` };
  const [recipe, setRecipe] = useState(lastRecipe ? "last" : "pathal");
  const usual = strategies[settings.strategy];
  const learner = settings.learner ?? usual?.learner ?? "";
  const pseudoLabelsFreely = learners[learner]?.trains_on_pseudo_labels;
  const body = recipe === "last" ? settings : { ...settings, recipe };
  const { pending = 0 } = overview.slides;

  return (
    <FormDialog
      title={`Launch round ${rounds.length + 1}`}
      size="lg"
      action="Launch"
      send={() => client.POST("/api/v1/projects/{name}/rounds", { params, body })}
    >
      <Hint>
        It trains a model on the labels so far, then chooses three sets. Percentages are of the
        training set.
        {overview.queued_for_grading > 0 &&
          ` The queue still holds ${counted(overview.queued_for_grading, "slide")}, and keeps them.`}
        {pending > 0 && ` It leaves out ${counted(pending, "slide")} not yet encoded.`}
      </Hint>
      <QuestionChoice
        label="Question to learn"
        value={settings.question}
        onChange={(question) => change({ question })}
      />
      <SimpleGrid cols={{ base: 1, xs: 3 }}>
        <SetSize
          label="To grade"
          description="The informative set"
          value={settings.informative}
          onChange={(informative) => change({ informative })}
        />
        <SetSize
          label="To pseudo-label"
          description={pseudoLabelsFreely ? "The confident set" : "At most; only if it is sure"}
          usualPercent={toPercent(usual?.confident ?? 0)}
          value={settings.confident}
          onChange={(confident) => change({ confident })}
        />
        <SetSize
          label="To flag for review"
          description="The noisy set"
          usualPercent={toPercent(usual?.noisy ?? 0)}
          value={settings.noisy}
          onChange={(noisy) => change({ noisy })}
        />
      </SimpleGrid>
      <SimpleGrid cols={{ base: 1, xs: 2 }}>
        <Choice<string>
          label="Strategy"
          words={titles(strategies)}
          value={settings.strategy}
          onChange={(strategy) => change({ strategy: strategy as Settings["strategy"] })}
        />
        <Choice
          label="Slides to grade from one patient"
          words={PATIENT_AWARENESS}
          value={settings.patient_aware}
          onChange={(patient_aware) => change({ patient_aware })}
        />
      </SimpleGrid>
      <Folded title="Learner, engine and seed">
        <SimpleGrid cols={{ base: 1, xs: 2 }}>
          <Choice<string>
            label="Learner"
            description="It trains the model and judges the labels."
            words={{ "": "The strategy's own", ...titles(learners) }}
            value={settings.learner ?? ""}
            onChange={(chosen) => change({ learner: (chosen || null) as Settings["learner"] })}
          />
          <Choice
            label="Engine"
            description="Fine-tuning is far slower, and wants a GPU."
            words={ENGINES}
            value={settings.engine}
            onChange={(engine) => change({ engine })}
          />
          <NumberField
            label="Seed"
            description="The same seed and labels give the same sets."
            min={0}
            value={settings.seed}
            onChange={(seed) => change({ seed })}
          />
          {settings.engine === "finetune" && (
            <Choice<string>
              label="Recipe"
              words={{ ...lastRecipe, ...RECIPES }}
              value={recipe}
              onChange={setRecipe}
            />
          )}
        </SimpleGrid>
        {settings.strategy === "pathal" && (
          <>
            <Checkbox
              label="Rank slides over cycles of over- and underfitting (O2U)"
              checked={settings.o2u}
              onChange={(event) => change({ o2u: event.currentTarget.checked })}
            />
            <Checkbox
              label="Tell hard slides from noisy ones by their complexity (curriculum)"
              checked={settings.curriculum}
              onChange={(event) => change({ curriculum: event.currentTarget.checked })}
            />
          </>
        )}
      </Folded>
    </FormDialog>
  );
}

function titles(named: Record<string, { title: string }>) {
  return Object.fromEntries(Object.entries(named).map(([name, { title }]) => [name, title]));
}

interface SetSizeProps {
  label: string;
  description: string;
  /** A count of slides or, below 1, a share of the training set. */
  value: number | null;
  onChange: (size: number) => void;
  /** What the server takes when the field is empty. Without it, the field is required. */
  usualPercent?: number;
}

function SetSize({ label, description, value, onChange, usualPercent }: SetSizeProps) {
  const [unit, setUnit] = useState<"percent" | "slides">(
    value && value >= 1 ? "slides" : "percent",
  );
  const percent = unit === "percent";
  const typed = value === null ? Number.NaN : percent ? toPercent(value) : value;
  return (
    <Group gap={4} align="flex-end" wrap="nowrap">
      <NumberField
        label={label}
        description={description}
        styles={{ label: { whiteSpace: "nowrap" }, description: { whiteSpace: "nowrap" } }}
        optional={usualPercent !== undefined}
        placeholder={usualPercent === undefined ? "" : `${usualPercent}${percent ? "" : "%"}`}
        min={0}
        max={percent ? 99 : undefined}
        step={percent ? "any" : 1}
        value={typed}
        onChange={(number) => onChange(percent ? number / 100 : number)}
        miw={0}
      />
      <Choice
        aria-label={`${label}: unit`}
        words={{ percent: "%", slides: "slides" }}
        value={unit}
        onChange={(other) => {
          setUnit(other);
          onChange(other === "percent" ? typed / 100 : typed);
        }}
        w={88}
        flex="none"
      />
    </Group>
  );
}
