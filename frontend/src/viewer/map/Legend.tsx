import { UnstyledButton } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { formatArea, formatShare } from "@/components/format";
import { colourOf, FULL_OPACITY } from "./field";
import classes from "./map.module.css";

interface LegendProps {
  model: Schemas["ModelOpinion"];
  /** The class that is shown alone. */
  only: number | null;
  onOnly: (only: number | null) => void;
  children?: ReactNode;
}

export function Legend({ model, only, onOnly, children }: LegendProps) {
  const { map, areas } = model;
  return (
    <figure className={classes.legend} aria-label="Legend">
      <b>
        The model's {map ? "map" : "attention"}, round {model.round}
      </b>
      <div className={classes.rows}>
        {map?.map(({ name }, index) => {
          const area = areas?.classes.find((each) => each.name === name);
          return (
            <UnstyledButton
              key={name}
              className={classes.row}
              title="Show this class alone"
              aria-pressed={only === index}
              onClick={() => onOnly(only === index ? null : index)}
            >
              <span>{name}</span>
              <Ramp index={index} faded={only !== null && only !== index} />
              <span>{area && formatShare(area.share)}</span>
              <span>{area?.mm2 != null && formatArea(area.mm2)}</span>
            </UnstyledButton>
          );
        })}
        {!map && (
          <div className={classes.row}>
            <span>Weight</span>
            <Ramp index={0} />
          </div>
        )}
        <div className={classes.row} data-dimmed>
          <span>{map && "Probability"}</span>
          <span className={classes.ends}>
            <span>0</span>
            <span>{map ? "100%" : "its highest"}</span>
          </span>
          {Boolean(areas?.classes.length) && <span className={classes.both}>of the tissue</span>}
        </div>
      </div>
      {areas && <Figures areas={areas} />}
      {children}
    </figure>
  );
}

function Ramp({ index, faded }: { index: number; faded?: boolean }) {
  const colour = colourOf(index).join(" ");
  const background = `linear-gradient(90deg, rgb(${colour} / 0), rgb(${colour} / ${FULL_OPACITY}))`;
  return <span className={classes.ramp} style={faded ? undefined : { background }} />;
}

function Figures({ areas }: { areas: Schemas["Areas"] }) {
  const { tumour_length_mm: length, percent_pattern_4: pattern4, withheld } = areas;
  const figures = [
    length !== null && `Tumour length ${length.toFixed(1)} mm`,
    pattern4 !== null && `Pattern 4 is ${pattern4.toFixed(0)}% of the tumour`,
  ].filter(Boolean);
  return (
    <>
      {figures.length > 0 && <div>{figures.join(". ")}.</div>}
      {withheld && <div data-dimmed>{withheld}</div>}
    </>
  );
}
