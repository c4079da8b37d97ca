import { useMemo } from "react";
import { Navigate, useLocation, useNavigate } from "react-router";
import type { Schemas } from "@/api/client";
import { Workstation } from "@/reading/Workstation";
import { useEvidence } from "@/review/evidence";
import { useVerdictMarks } from "@/review/useVerdictMarks";
import { VerdictForm } from "@/review/VerdictForm";
import { Cancel } from "./Cancel";

export type GivenVerdict = Pick<
  Schemas["ReviewHistoryRow"],
  "id" | "assignment_id" | "slide_id" | "comment"
>;

export function ChangeVerdictPage() {
  const given: GivenVerdict | null = useLocation().state;
  return given ? <Change given={given} /> : <Navigate to=".." relative="path" replace />;
}

function Change({ given }: { given: GivenVerdict }) {
  const navigate = useNavigate();
  const assignment = useMemo(
    () => ({ id: given.assignment_id, slide_id: given.slide_id }),
    [given],
  );
  const evidence = useEvidence(assignment);
  const { form, marks } = useVerdictMarks(assignment, evidence.data, given.id);
  return (
    <Workstation
      title="Change your verdict"
      footer={<Cancel />}
      slideId={given.slide_id}
      marks={marks}
      wide
    >
      {() => (
        <VerdictForm
          assignment={assignment}
          evidence={evidence}
          marks={form}
          earlier={given}
          onDone={() => navigate(-1)}
        />
      )}
    </Workstation>
  );
}
