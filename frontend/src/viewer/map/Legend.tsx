import { UnstyledButton } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { describeTumour } from "@/components/areas";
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
  const tumour = areas && describeTumour(areas);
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
      {tumour && <div>{tumour}</div>}
      {areas?.withheld && <div data-dimmed>{areas.withheld}</div>}
      {children}
    </figure>
  );
}

function Ramp({ index, faded }: { index: number; faded?: boolean }) {
  const colour = colourOf(index).join(" ");
  const background = `linear-gradient(90deg, rgb(${colour} / 0), rgb(${colour} / ${FULL_OPACITY}))`;
  return <span className={classes.ramp} style={faded ? undefined : { background }} />;
}
