import type { Schemas } from "@/api/client";

export type Role = Schemas["Role"];

/** Each role may do all that the ones before it may. */
export const ROLES: Role[] = ["pathologist", "reviewer", "admin"];

const FIRST_SCREEN: Record<Role, string> = {
  pathologist: "grade",
  reviewer: "review",
  admin: "admin",
};

export function includesRole(held: Role, needed: Role): boolean {
  return ROLES.indexOf(held) >= ROLES.indexOf(needed);
}

export function projectPath(name: string, screen: string): string {
  return `/projects/${encodeURIComponent(name)}/${screen}`;
}

export function landingPath({ name, role }: { name: string; role: Role }): string {
  return projectPath(name, FIRST_SCREEN[role]);
}
