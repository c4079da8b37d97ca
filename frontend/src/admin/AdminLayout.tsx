import { Button, Drawer, Stack, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { IconMenu2 } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { NavLink, useLocation } from "react-router";
import classes from "./admin.module.css";
import { SECTIONS } from "./screens";
import { useAdminPath } from "./shared/links";
import { isUnderWay, useRefreshWhenDone, useRounds } from "./shared/queries";

export function AdminLayout({ children }: { children: ReactNode }) {
  const { pathname } = useLocation();
  const [menuOpen, menu] = useDisclosure();
  useRefreshWhenDone(useRounds().data?.some(isUnderWay));
  return (
    <div className={classes.layout}>
      <div className={classes.sidebar}>
        <Navigation />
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
          <Navigation onChoose={menu.close} />
        </Drawer>
      </div>
      {/* The key starts each screen at its top. */}
      <div key={pathname} className={classes.screen}>
        {children}
      </div>
    </div>
  );
}

function Navigation({ onChoose }: { onChoose?: () => void }) {
  const adminPath = useAdminPath();
  return (
    <Stack component="nav" aria-label="Manage" gap={10} p={8}>
      {Object.entries(SECTIONS).map(([section, screens]) => (
        <div key={section}>
          <Text size="xs" fw={600} c="dimmed" px={10} py={3}>
            {section}
          </Text>
          {screens.map(({ path, title, icon: Picture }) => (
            <NavLink key={path} to={adminPath(path)} className={classes.link} onClick={onChoose}>
              <Picture size={17} stroke={1.6} />
              {title}
            </NavLink>
          ))}
        </div>
      ))}
    </Stack>
  );
}
