import { IconRobot } from "@tabler/icons-react";
import { Empty } from "@/components/states";
import { TextLink } from "./links";

export function NoModel() {
  return (
    <Empty title="No model yet" icon={IconRobot}>
      A round trains one once there are a few labels. A goal launches its own rounds. Without one,{" "}
      <TextLink to="rounds">launch a round</TextLink> when the queue has been graded.
    </Empty>
  );
}
