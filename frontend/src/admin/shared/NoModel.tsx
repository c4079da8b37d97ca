import { IconRobot } from "@tabler/icons-react";
import { Empty } from "@/components/states";
import { TextLink } from "./links";

export function NoModel() {
  return (
    <Empty title="No model yet" icon={IconRobot}>
      A round trains one once there are a few labels. Have the queue graded, then{" "}
      <TextLink to="rounds">launch a round</TextLink>.
    </Empty>
  );
}
