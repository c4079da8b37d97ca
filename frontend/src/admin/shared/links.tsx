import { Anchor, Button, type ButtonProps } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { useProject } from "@/shell/context";
import { projectPath } from "@/shell/roles";

export function useAdminPath(): (screen: string) => string {
  const { name } = useProject();
  return (screen) => projectPath(name, `admin/${screen}`);
}

interface LinkProps {
  /** One of the project's admin screens, such as `rounds/2`. */
  to: string;
  children: ReactNode;
}

/** Underlined, so that it stands out inside a sentence. */
export function TextLink({ to, children }: LinkProps) {
  return (
    <Anchor component={Link} to={useAdminPath()(to)} inherit underline="always">
      {children}
    </Anchor>
  );
}

export function CellLink({ to, children }: LinkProps) {
  return (
    <Anchor component={Link} to={useAdminPath()(to)} inherit fw={500}>
      {children}
    </Anchor>
  );
}

export function ButtonLink({ to, ...props }: LinkProps & ButtonProps) {
  return <Button component={Link} to={useAdminPath()(to)} {...props} />;
}
