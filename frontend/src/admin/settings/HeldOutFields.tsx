import { SimpleGrid } from "@mantine/core";
import type { Schemas } from "@/api/client";
import { Card } from "../shared/Card";
import { NumberField, PercentField } from "../shared/fields";

type HeldOut = Pick<
  Schemas["Options-Output"],
  "test_share" | "sealed_share" | "max_held_out_slides"
>;

interface HeldOutFieldsProps {
  options: HeldOut;
  onChange: (changes: Partial<HeldOut>) => void;
}

export function HeldOutFields({ options, onChange }: HeldOutFieldsProps) {
  return (
    <Card
      title="Held-out sets"
      description="Patients are drawn at random within each site, and then stay in their set for good."
    >
      <SimpleGrid cols={{ base: 1, xs: 3 }}>
        <PercentField
          label="Test set"
          description="Of patients; scored every round"
          max={50}
          value={options.test_share}
          onChange={(test_share) => onChange({ test_share })}
        />
        <PercentField
          label="Sealed set"
          description="Of patients; scored once"
          max={40}
          value={options.sealed_share}
          onChange={(sealed_share) => onChange({ sealed_share })}
        />
        <NumberField
          label="Most slides in each"
          description="People have to grade them all"
          min={1}
          value={options.max_held_out_slides}
          onChange={(max_held_out_slides) => onChange({ max_held_out_slides })}
        />
      </SimpleGrid>
    </Card>
  );
}
