import { Anchor, Button } from "@mantine/core";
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
  /** Text for the search box of the table there. */
  search?: string;
  children: ReactNode;
}

function useLink({ to, search, children }: LinkProps) {
  return { component: Link, to: useAdminPath()(to), state: { search }, children };
}

/** Underlined, so that it stands out inside a sentence. */
export function TextLink(props: LinkProps) {
  return <Anchor {...useLink(props)} inherit underline="always" />;
}

export function CellLink(props: LinkProps) {
  return <Anchor {...useLink(props)} inherit fw={500} />;
}

export function ButtonLink({ variant, ...props }: LinkProps & { variant?: "default" }) {
  return <Button {...useLink(props)} variant={variant} />;
}
