import { Badge, Button, Menu, NativeSelect } from "@mantine/core";
import {
  IconApi,
  IconChevronDown,
  IconKey,
  IconLogout,
  IconUserCircle,
  IconUsers,
} from "@tabler/icons-react";
import { Link, NavLink, useParams } from "react-router";
import { api, type Schemas } from "@/api/client";
import { notifyError } from "@/components/states";
import { SaveStatus } from "@/outbox/SaveStatus";
import { useMe, useOutbox } from "./context";
import logo from "./logo.svg";
import { includesRole, landingPath, projectPath, ROLES, type Role } from "./roles";
import classes from "./Shell.module.css";

const TABS: { title: string; screen: string; needs: Role }[] = [
  { title: "Grade", screen: "grade", needs: "pathologist" },
  { title: "Review", screen: "review", needs: "reviewer" },
  { title: "History", screen: "history", needs: "pathologist" },
  { title: "Manage", screen: "admin", needs: "admin" },
];

function tabsOf({ role, archived }: Schemas["ProjectRole"]) {
  return TABS.filter(({ needs }) => includesRole(role, needs) && (needs === "admin" || !archived));
}

const MENU_BUTTON = { variant: "subtle", color: "dark", size: "compact-sm", fw: 500 } as const;

export function Header() {
  const me = useMe();
  const { name } = useParams();
  const project = me.projects.find((each) => each.name === name);
  return (
    <header className={classes.header}>
      <Link to="/" className={classes.brand} aria-label="pathal">
        <img src={logo} alt="" width={26} height={26} />
        <span className={classes.roomy}>pathal</span>
      </Link>
      <ProjectMenu current={project} />
      <nav className={classes.tabs} aria-label="Main">
        {project &&
          tabsOf(project).map(({ title, screen }) => (
            <NavLink key={screen} to={projectPath(project.name, screen)} className={classes.tab}>
              {title}
            </NavLink>
          ))}
      </nav>
      <SaveStatus />
      {me.demo && <DemoControls />}
      <AccountMenu />
    </header>
  );
}

function ProjectMenu({ current }: { current?: Schemas["ProjectRole"] }) {
  const projects = useMe().projects.filter(({ archived }) => !archived);
  return (
    <Menu position="bottom-start" shadow="md">
      <Menu.Target>
        <Button {...MENU_BUTTON} maw={220} rightSection={<IconChevronDown size={14} />}>
          {current?.name ?? "Projects"}
        </Button>
      </Menu.Target>
      <Menu.Dropdown miw={180} mah="80dvh" style={{ overflowY: "auto" }}>
        {projects.map((project) => (
          <Menu.Item key={project.name} component={Link} to={landingPath(project)}>
            {project.name}
          </Menu.Item>
        ))}
        {projects.length > 0 && <Menu.Divider />}
        <Menu.Item component={Link} to="/projects">
          All projects
        </Menu.Item>
      </Menu.Dropdown>
    </Menu>
  );
}

/** Loading the page afresh leaves nothing of the last user in memory. */
function startAfresh() {
  window.location.assign("/");
}

const DEMO_PROJECT = "synthetic-biopsies";

function DemoControls() {
  const me = useMe();
  const tryRole = api.useMutation("post", "/api/v1/demo/session", {
    onSuccess: startAfresh,
    onError: notifyError,
  });
  return (
    <>
      <Badge color="yellow" flex="none">
        {useParams().name === DEMO_PROJECT ? "Synthetic slides" : "Demo"}
      </Badge>
      <NativeSelect
        aria-label="Try a role"
        size="xs"
        flex="none"
        value={me.name}
        data={ROLES.map((role) => ({ value: role, label: `As ${role}` }))}
        onChange={(event) => tryRole.mutate({ body: { role: event.target.value as Role } })}
      />
    </>
  );
}

function AccountMenu() {
  const me = useMe();
  const outbox = useOutbox();
  const signOut = api.useMutation("delete", "/api/v1/session", {
    onSuccess() {
      outbox.forgetDelivered();
      sessionStorage.clear();
      startAfresh();
    },
    onError: notifyError,
  });
  return (
    <Menu position="bottom-end" shadow="md">
      <Menu.Target>
        <Button {...MENU_BUTTON} flex="none" aria-label={`Account of ${me.name}`}>
          <IconUserCircle size={20} stroke={1.6} />
          <span className={classes.roomy}>&ensp;{me.name}</span>
        </Button>
      </Menu.Target>
      <Menu.Dropdown miw={180}>
        <Menu.Item component={Link} to="/account" leftSection={<IconKey size={16} />}>
          Password and API tokens
        </Menu.Item>
        <Menu.Item component="a" href="/api/v1/docs" leftSection={<IconApi size={16} />}>
          API reference
        </Menu.Item>
        {me.is_admin && (
          <Menu.Item component={Link} to="/server/users" leftSection={<IconUsers size={16} />}>
            Users
          </Menu.Item>
        )}
        <Menu.Divider />
        <Menu.Item leftSection={<IconLogout size={16} />} onClick={() => signOut.mutate({})}>
          Sign out
        </Menu.Item>
      </Menu.Dropdown>
    </Menu>
  );
}
