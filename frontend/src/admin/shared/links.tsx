import { Anchor, Button, type ButtonProps } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { useProject } from "@/shell/project";

export function adminPath(project: string, screen = ""): string {
  return `/projects/${encodeURIComponent(project)}/admin${screen && "/"}${screen}`;
}

export function useAdminPath(): (screen: string) => string {
  const { name } = useProject();
  return (screen) => adminPath(name, screen);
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
