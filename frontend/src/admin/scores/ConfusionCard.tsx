import { Box } from "@mantine/core";
import type { Schemas } from "@/api/client";
import { shortClassName } from "@/components/labels";
import { useProject } from "@/shell/context";
import classes from "../admin.module.css";
import { Card } from "../shared/Card";
import { Scrolling } from "../table/DataTable";

export function ConfusionCard({ score }: { score: Schemas["Score"] }) {
  const { scheme } = useProject();
  const names = scheme.classes.map((label) => shortClassName(scheme, label));
  return (
    <Card title="Confusion matrix" description="Rows are people's labels, and columns the model's.">
      <Scrolling label="Confusion matrix">
        <Box component="table" className={classes.matrix} style={{ "--classes": names.length }}>
          <thead>
            <tr>
              <td />
              {names.map((name) => (
                <th key={name} scope="col">
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {score.confusion.map((counts, row) => (
              <tr key={names[row]}>
                <th scope="row">{names[row]}</th>
                {counts.map((count, column) => (
                  <td key={names[column]} style={shade(count, counts, row === column)}>
                    {count.toLocaleString()}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </Box>
      </Scrolling>
    </Card>
  );
}

/** By the share of its row, so that a rare grade's errors show as plainly as a common one's. */
function shade(count: number, row: number[], agrees: boolean) {
  if (count === 0) {
    return { background: "var(--mantine-color-gray-0)", color: "var(--mantine-color-dimmed)" };
  }
  const share = count / row.reduce((sum, each) => sum + each);
  const colour = `var(--mantine-color-${agrees ? "brand" : "orange"}-4)`;
  return {
    background: `color-mix(in srgb, ${colour} ${12 + 88 * share}%, white)`,
    fontWeight: 600,
  };
}
