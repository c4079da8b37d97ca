import { Group } from "@mantine/core";
import { client, type Schemas } from "@/api/client";
import { useCompanionsOf } from "@/reading/Companions";
import { ActionButton } from "../shared/actions";
import { Hint } from "../shared/Card";
import { Facts } from "../shared/figures";
import { CellLink } from "../shared/links";
import { Section } from "./Section";

export function CaseSection({ slide }: { slide: Schemas["SlideDetail"] }) {
  const companions = useCompanionsOf(slide.id);
  const request = {
    params: { path: { slide_id: slide.id } },
    body: { companion: !slide.companion },
  };
  return (
    <>
      {(slide.patient || slide.stain || slide.companion) && (
        <Section title="Case">
          <Facts
            facts={{
              Case: slide.case && (
                <CellLink to={`slides?case_id=${slide.case_id}`}>{slide.case}</CellLink>
              ),
              Stain: slide.stain,
              Companions: companions.length > 0 && (
                <Group gap="xs">
                  {companions.map(({ id, name }) => (
                    <CellLink key={id} to={`slides/${id}`}>
                      {name}
                    </CellLink>
                  ))}
                </Group>
              ),
            }}
          />
          {slide.companion && (
            <Hint>
              This is a companion. Readers can open it beside its case's other slides, and it is
              never queued or trained on.
            </Hint>
          )}
          <Group>
            <ActionButton send={() => client.PATCH("/api/v1/slides/{slide_id}", request)}>
              {slide.companion ? "Have it graded" : "Make it a companion"}
            </ActionButton>
          </Group>
        </Section>
      )}
      {Object.keys(slide.columns).length > 0 && (
        <Section title="From the manifest">
          <Facts facts={slide.columns} />
        </Section>
      )}
    </>
  );
}
