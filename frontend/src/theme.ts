import {
  Badge,
  type CSSVariablesResolver,
  createTheme,
  Kbd,
  Menu,
  Modal,
  Paper,
  Tooltip,
} from "@mantine/core";
import type { MouseEvent } from "react";

export const FONT = "'Inter Variable', system-ui, sans-serif";

/** By the second click of a double click, the button may have acted, or become its opposite. */
function ignoreSecondClick(event: MouseEvent) {
  if (event.detail < 2) return;
  event.preventDefault();
  event.stopPropagation();
}

export const theme = createTheme({
  fontFamily: FONT,
  // Blue-green, the one hue that haematoxylin and eosin leave free.
  primaryColor: "brand",
  primaryShade: 7,
  colors: {
    brand: [
      "#edf7fa",
      "#d9edf2",
      "#b2dae4",
      "#86c4d4",
      "#5cadc2",
      "#3894ac",
      "#227d95",
      "#17687d",
      "#115566",
      "#0c4250",
    ],
  },
  black: "#1b232c",
  defaultRadius: "md",
  cursorType: "pointer",
  respectReducedMotion: true,
  headings: {
    fontWeight: "600",
    sizes: {
      h1: { fontSize: "1.375rem" },
      h2: { fontSize: "1.0625rem" },
      h3: { fontSize: "0.9375rem" },
    },
  },
  components: {
    Badge: Badge.extend({ defaultProps: { variant: "light", radius: "sm", tt: "none", fw: 600 } }),
    Button: { defaultProps: { onClickCapture: ignoreSecondClick } },
    Kbd: Kbd.extend({
      defaultProps: { ff: "text", fw: 600, flex: "none", miw: 19, px: 5, py: 0, lh: "17px" },
      styles: { root: { borderBottomWidth: 1 } },
    }),
    // The placeholder is a child that ARIA does not allow in a menu.
    Menu: Menu.extend({ defaultProps: { withInitialFocusPlaceholder: false } }),
    Modal: Modal.extend({
      defaultProps: {
        centered: true,
        closeButtonProps: { "aria-label": "Close" },
        transitionProps: { duration: 0 },
      },
      styles: { title: { fontWeight: 600 } },
    }),
    Paper: Paper.extend({ defaultProps: { withBorder: true } }),
    TextInput: { defaultProps: { withAsterisk: false } },
    Tooltip: Tooltip.extend({ defaultProps: { openDelay: 300, fz: "xs" } }),
  },
});

/** Mantine's own secondary text is too pale for WCAG AA. */
export const cssVariables: CSSVariablesResolver = () => ({
  variables: {},
  dark: {},
  light: {
    "--mantine-color-dimmed": "#59636e",
    "--mantine-color-placeholder": "#6b7580",
    "--mantine-color-error": "#b42318",
    "--mantine-color-red-filled": "#b42318",
    "--mantine-color-red-light-color": "#9c1c12",
    "--mantine-color-orange-light-color": "#8a3c00",
    "--mantine-color-yellow-light-color": "#6e4b00",
    "--mantine-color-green-light-color": "#1a5c2a",
    "--mantine-color-teal-light-color": "#065c43",
  },
});
