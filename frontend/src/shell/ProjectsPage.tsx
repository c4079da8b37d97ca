import { Badge, Button, NavLink, Paper } from "@mantine/core";
import { IconArchive, IconFolder, IconPlus } from "@tabler/icons-react";
import { Link, Navigate } from "react-router";
import { sentenceCase } from "@/components/format";
import { Page } from "@/components/Page";
import { Empty } from "@/components/states";
import { useMe } from "./context";
import { landingPath } from "./roles";

const ICON = { size: 20, stroke: 1.6 };

export function Home() {
  const [only, ...others] = useMe().projects.filter(({ archived }) => !archived);
  return <Navigate to={only && others.length === 0 ? landingPath(only) : "/projects"} replace />;
}

export function ProjectsPage() {
  const me = useMe();
  const create = me.is_admin && (
    <Button component={Link} to="/server/new-project" leftSection={<IconPlus size={16} />}>
      New project
    </Button>
  );
  const openFirst = [...me.projects].sort((a, b) => Number(a.archived) - Number(b.archived));
  return (
    <Page title="Projects" actions={create} width={720}>
      <Paper style={{ overflow: "hidden" }}>
        {openFirst.map((project) => (
          <NavLink
            key={project.name}
            component={Link}
            to={landingPath(project)}
            label={project.name}
            p="md"
            description={project.archived && "Archived"}
            leftSection={project.archived ? <IconArchive {...ICON} /> : <IconFolder {...ICON} />}
            rightSection={<Badge color="gray">{sentenceCase(project.role)}</Badge>}
          />
        ))}
        {me.projects.length === 0 && (
          <Empty title="No projects yet" icon={IconFolder}>
            {me.is_admin
              ? "Create one, then import its slides and invite its readers."
              : "An admin has to give you a role in a project."}
          </Empty>
        )}
      </Paper>
    </Page>
  );
}
