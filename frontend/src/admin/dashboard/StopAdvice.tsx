import { api } from "@/api/client";
import { Loaded } from "@/components/states";
import { Hint, Note } from "../shared/Card";
import { useProjectParams } from "../shared/queries";

export function StopAdvice() {
  const advice = api.useQuery("get", "/api/v1/projects/{name}/advice", {
    params: useProjectParams(),
  });
  return (
    <Loaded query={advice}>
      {(given) =>
        given ? (
          <Note>
            <b>When to stop.</b> {given.sentence}
          </Note>
        ) : (
          <Hint>
            Advice on when to stop needs three rounds scored on the graded test set, with grading
            between them.
          </Hint>
        )
      }
    </Loaded>
  );
}
