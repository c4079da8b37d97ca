import OpenSeadragon from "openseadragon";
import type { Schemas } from "@/api/client";
import { Store } from "@/store";
import { type Point, zoomSteps } from "./scale";
import { MIN_PIXEL_RATIO, TileFeed } from "./TileFeed";

export type Pyramid = Schemas["ViewerPyramid"];

export interface Pose {
  /** Screen pixels per full-resolution pixel. */
  zoom: number;
  degrees: number;
  /** Where the slide's top left corner is on the screen. */
  origin: Point;
  /** The corners of the field of view, in full-resolution pixels. */
  field: Point[];
}

/** Receives a drag in full-resolution pixels, in place of panning. */
export interface Pen {
  move: (path: Point[]) => void;
  lift: (path: Point[]) => void;
  /** Put down and lifted in one place. */
  tap?: (at: Point) => void;
}

const LARGEST_FIT = 8;

/** One slide in OpenSeadragon, driven in full-resolution pixels. */
export class Microscope {
  readonly pose = new Store<Pose | null>(null);
  readonly tiles: TileFeed;

  /** Told of a click or tap while no pen is held. A double click is two. */
  onClick: ((at: Point) => void) | null = null;

  private pen: Pen | null = null;
  private pointer: OpenSeadragon.Point | null = null;
  private readonly viewer: OpenSeadragon.Viewer;
  private fittedZoom = 0;

  constructor(
    private readonly element: HTMLElement,
    slideId: string,
    readonly pyramid: Pyramid,
    onDrawn: () => void,
  ) {
    const strongest = Math.max(...zoomSteps(pyramid.mpp).map((step) => step.zoom));
    this.viewer = OpenSeadragon({
      element,
      // Hospital desktops are often virtual, with WebGL emulated or absent.
      drawer: "canvas",
      // Its own keys collide with the grading keys, and F would mirror the slide.
      keyboardNavEnabled: false,
      tabIndex: -1,
      showNavigationControl: false,
      animationTime: 0.25,
      immediateRender: true,
      minPixelRatio: MIN_PIXEL_RATIO,
      maxTilesPerFrame: 64,
      maxImageCacheCount: 600,
      maxZoomPixelRatio: 2 * strongest,
      minZoomImageRatio: 0.1,
      preserveImageSizeOnResize: true,
      zoomPerScroll: 1.35,
      minScrollDeltaTime: 25,
      clickTimeThreshold: 700,
      gestureSettingsMouse: { clickToZoom: false, dblClickToZoom: true },
      gestureSettingsPen: { clickToZoom: false, dblClickToZoom: true },
    });
    const source = new OpenSeadragon.TileSource({
      width: pyramid.width,
      height: pyramid.height,
      tileSize: pyramid.tile_size,
      maxLevel: pyramid.max_level,
    });
    source.getTileUrl = (level, column, row) =>
      `/api/v1/slides/${slideId}/tiles/${level}/${column}_${row}.jpg`;
    this.tiles = new TileFeed(this.viewer, source);
    this.viewer.open({ tileSource: source });
    this.viewer.addHandler("open", () => this.fit(true));
    // A whole slide stays whole, as when a companion opens. The viewer zooms after this event.
    this.viewer.addHandler("resize", () => {
      if (this.viewer.viewport.getZoom() === this.fittedZoom) queueMicrotask(() => this.fit(true));
    });
    this.viewer.addHandler("update-viewport", () => this.publishPose());
    this.viewer.addOnceHandler("tile-drawn", onDrawn);
    this.watchPointer();
    this.watchDrags();
    this.watchTwists();
  }

  destroy(): void {
    this.tiles.destroy();
    this.viewer.destroy();
  }

  /** Shows all of the slide, but does not blow a tiny image up into a blur. */
  fit(immediately = false): void {
    const { viewport } = this.viewer;
    const limit = viewport.imageToViewportZoom(LARGEST_FIT);
    viewport.panTo(viewport.getHomeBounds().getCenter(), immediately);
    this.fittedZoom = Math.min(0.96 * viewport.getHomeZoom(), limit);
    viewport.zoomTo(this.fittedZoom, undefined, immediately);
  }

  /** Where the zoom is heading, which a quick second key press has to build on. */
  get targetZoom(): number {
    return this.viewer.viewport.viewportToImageZoom(this.viewer.viewport.getZoom());
  }

  zoomTo(zoom: number): void {
    const { viewport } = this.viewer;
    viewport.zoomTo(viewport.imageToViewportZoom(zoom)).applyConstraints();
  }

  /** Moves by shares of the screen's width and height, however the slide is turned. */
  panBy(right: number, down: number): void {
    const { viewport } = this.viewer;
    const size = viewport.getContainerSize();
    const pixels = new OpenSeadragon.Point(right * size.x, down * size.y);
    viewport.panBy(viewport.deltaPointsFromPixels(pixels)).applyConstraints();
  }

  centreOn([x, y]: Point): void {
    this.viewer.viewport.panTo(this.viewer.viewport.imageToViewportCoordinates(x, y));
  }

  /** Shows a square of this side around a place. */
  lookAt(centre: Point, sideLevel0: number): void {
    const { x: width, y: height } = this.viewer.viewport.getContainerSize();
    this.centreOn(centre);
    this.zoomTo(Math.min(width, height) / sideLevel0);
  }

  /** Whether a place is in the view that the microscope is heading for. */
  shows([x, y]: Point): boolean {
    const { viewport } = this.viewer;
    return viewport.getBounds().containsPoint(viewport.imageToViewportCoordinates(x, y));
  }

  /** What lies under the mouse, or in the middle while the mouse is elsewhere. */
  get aim(): Point {
    return this.toLevel0(this.pointer ?? this.viewer.viewport.getContainerSize().divide(2));
  }

  rotateBy(degrees: number): void {
    this.viewer.viewport.rotateBy(degrees);
  }

  rotateTo(degrees: number): void {
    this.viewer.viewport.rotateTo(degrees, undefined, true);
  }

  takePen(pen: Pen | null): void {
    this.pen = pen;
    this.element.dataset.drawing = String(pen !== null);
  }

  private toLevel0(onScreen: OpenSeadragon.Point): Point {
    const { x, y } = this.viewer.viewport.viewerElementToImageCoordinates(onScreen);
    return [x, y];
  }

  private publishPose(): void {
    const { viewport } = this.viewer;
    const { x: width, y: height } = viewport.getContainerSize();
    const origin = viewport.imageToViewerElementCoordinates(new OpenSeadragon.Point(0, 0));
    const corner = (x: number, y: number) => this.toLevel0(new OpenSeadragon.Point(x, y));
    this.pose.set({
      zoom: viewport.viewportToImageZoom(viewport.getZoom(true)),
      degrees: OpenSeadragon.positiveModulo(viewport.getRotation(true), 360),
      origin: [origin.x, origin.y],
      field: [corner(0, 0), corner(width, 0), corner(width, height), corner(0, height)],
    });
  }

  private watchPointer(): void {
    const { container } = this.viewer;
    container.addEventListener("pointermove", ({ clientX, clientY }) => {
      const { left, top } = container.getBoundingClientRect();
      this.pointer = new OpenSeadragon.Point(clientX - left, clientY - top);
    });
    container.addEventListener("pointerleave", () => {
      this.pointer = null;
    });
    this.viewer.addHandler("canvas-click", ({ quick, shift, position }) => {
      if (quick && !shift && !this.pen) this.onClick?.(this.toLevel0(position));
    });
  }

  private watchDrags(): void {
    let path: Point[] = [];
    this.viewer.addHandler("canvas-press", ({ position }) => {
      path = [this.toLevel0(position)];
    });
    this.viewer.addHandler("canvas-drag", (event) => {
      event.preventDefaultAction = event.shift || this.pen !== null;
      if (event.shift) this.turnByDrag(event.position, event.delta);
      else if (this.pen && path.length > 0) {
        path = [...path, this.toLevel0(event.position)];
        this.pen.move(path);
      }
    });
    this.viewer.addHandler("canvas-drag-end", (event) => {
      event.preventDefaultAction = event.shift || this.pen !== null;
      if (path.length > 1) this.pen?.lift(path);
    });
    this.viewer.addHandler("canvas-release", ({ originalEvent }) => {
      const [at, next] = path;
      if (at && !next && !(originalEvent as PointerEvent).shiftKey) this.pen?.tap?.(at);
    });
    this.viewer.addHandler("canvas-double-click", (event) => {
      event.preventDefaultAction = this.pen?.tap !== undefined;
    });
    // A second finger means moving or zooming, and what the first has drawn is dropped.
    this.viewer.addHandler("canvas-pinch", () => {
      path = [];
      this.pen?.move(path);
    });
  }

  /** OpenSeadragon's own twist counts each finger's step again when the other one moves. */
  private watchTwists(): void {
    const { viewport } = this.viewer;
    let last: { fingers: object[]; radians: number } | undefined;
    this.viewer.addHandler("canvas-pinch", ({ gesturePoints: fingers, center }) => {
      const [one, other] = fingers;
      if (!one || !other) return;
      const { x, y } = one.currentPos.minus(other.currentPos);
      const radians = Math.atan2(y, x);
      if (last?.fingers.every((finger, index) => finger === fingers[index])) {
        const degrees = viewport.getRotation(true) + ((radians - last.radians) * 180) / Math.PI;
        viewport.rotateTo(degrees, viewport.pointFromPixel(center, true), true);
      }
      last = { fingers: [one, other], radians };
    });
  }

  private turnByDrag(position: OpenSeadragon.Point, delta: OpenSeadragon.Point): void {
    const { viewport } = this.viewer;
    const to = position.minus(viewport.getContainerSize().divide(2));
    const from = to.minus(delta);
    const radians = Math.atan2(to.y, to.x) - Math.atan2(from.y, from.x);
    this.rotateTo(viewport.getRotation() + (radians * 180) / Math.PI);
  }
}
