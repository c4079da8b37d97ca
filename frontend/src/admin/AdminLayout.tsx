import { Button, Drawer, Stack } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { IconMenu2 } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { Link, NavLink, useLocation, useParams } from "react-router";
import shell from "@/shell/Shell.module.css";
import classes from "./admin.module.css";
import { SECTIONS, type Section } from "./screens";
import { ArchivedNotice } from "./settings/ArchivePage";
import { useAdminPath } from "./shared/links";
import { isUnderWay, useRefreshWhenDone, useRounds } from "./shared/queries";

export function AdminLayout({ children }: { children: ReactNode }) {
  const { pathname } = useLocation();
  const [screen, detail] = (useParams()["*"] ?? "").split("/");
  const current = SECTIONS.find(({ tabs }) => tabs.some(({ path }) => path === screen));
  const [menuOpen, menu] = useDisclosure();
  useRefreshWhenDone(useRounds().data?.some(isUnderWay));
  return (
    <div className={classes.layout}>
      <div className={classes.sidebar}>
        <Navigation current={current} />
      </div>
      <div className={classes.menuBar}>
        <Button
          variant="subtle"
          color="dark"
          size="compact-sm"
          leftSection={<IconMenu2 size={18} />}
          onClick={menu.open}
        >
          Menu
        </Button>
        <Drawer
          opened={menuOpen}
          onClose={menu.close}
          size={260}
          title="Manage"
          closeButtonProps={{ "aria-label": "Close" }}
        >
          <Navigation current={current} onChoose={menu.close} />
        </Drawer>
      </div>
      <div className={classes.section}>
        <ArchivedNotice />
        {current && current.tabs.length > 1 && !detail && <Tabs {...current} />}
        {/* The key starts each screen at its top. */}
        <div key={pathname} className={classes.screen}>
          {children}
        </div>
      </div>
    </div>
  );
}

function Navigation({ current, onChoose }: { current?: Section; onChoose?: () => void }) {
  const adminPath = useAdminPath();
  return (
    <Stack component="nav" aria-label="Manage" gap={2} p={8}>
      {SECTIONS.map(({ title, icon: Picture, tabs }) => (
        <Link
          key={title}
          to={adminPath(tabs[0].path)}
          aria-current={title === current?.title || undefined}
          className={classes.link}
          onClick={onChoose}
        >
          <Picture size={17} stroke={1.6} />
          {title}
        </Link>
      ))}
    </Stack>
  );
}

function Tabs({ title, tabs }: Section) {
  const adminPath = useAdminPath();
  return (
    <nav aria-label={`Tabs of ${title}`} className={classes.tabs}>
      {tabs.map(({ path, title }) => (
        <NavLink key={path} to={adminPath(path)} className={shell.tab}>
          {title}
        </NavLink>
      ))}
    </nav>
  );
}
