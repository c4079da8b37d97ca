import { IconLock } from "@tabler/icons-react";
import { Navigate, Outlet, useParams } from "react-router";
import { api } from "@/api/client";
import { Empty, Loaded } from "@/components/states";
import { ProjectContext, useProject, withFullScheme } from "./context";
import { includesRole, landingPath, type Role } from "./roles";

export function ProjectScreens() {
  const { name = "" } = useParams();
  const project = api.useQuery(
    "get",
    "/api/v1/projects/{name}",
    { params: { path: { name } } },
    { select: withFullScheme },
  );
  return (
    <Loaded query={project}>
      {(view) => (
        <ProjectContext key={name} value={view}>
          <Outlet />
        </ProjectContext>
      )}
    </Loaded>
  );
}

export function ProjectHome() {
  return <Navigate to={landingPath(useProject())} replace />;
}

export function RoleScreens({ needs }: { needs: Role }) {
  const { role } = useProject();
  if (includesRole(role, needs)) return <Outlet />;
  return (
    <Empty title={`This page is for ${needs}s`} icon={IconLock}>
      You are a {role} in this project. Its admin can change that.
    </Empty>
  );
}
