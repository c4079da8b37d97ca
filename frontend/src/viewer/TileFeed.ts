import OpenSeadragon from "openseadragon";
import { Store } from "@/store";

export interface Tile {
  url: string;
  /** In widths of the slide. */
  bounds: OpenSeadragon.Rect;
}

/** At the usual 0.5, a scan of 0.504 µm would load four times the pixels at 10× for no gain. */
export const MIN_PIXEL_RATIO = 0.55;
/** So few that they hardly delay a view that turns out to need others. */
const MAX_REQUESTS_AHEAD = 3;
/** How far round the view is fetched ahead, as a share of its width and height. */
const MARGIN = 0.25;
const MAX_KEPT = 500;
const TIMEOUT_MS = 30_000;
const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 8000;

/**
 * Fetches a slide's tiles, and lets OpenSeadragon see only those that have come.
 *
 * Left to itself, it fetches every level and place that a zoom passes through, several times what
 * the view needs, and gives a failed tile up for good.
 */
export class TileFeed {
  /** Whether every tile of the view that the viewer is heading for is on the screen. */
  readonly sharp = new Store(false);
  /** Those of that view that have failed. They are asked for again until they come. */
  readonly failed = new Store<Tile[]>([]);

  private static readonly all = new Set<TileFeed>();

  private readonly arrived = new Map<string, HTMLImageElement>();
  /** Each with what cancels it. */
  private readonly requests = new Map<string, () => void>();
  /** Those that failed when last asked for, and of them, those that are not yet to be retried. */
  private readonly failedUrls = new Set<string>();
  private readonly restingUrls = new Set<string>();
  private readonly drawnUrls = new Set<string>();
  private needed: Tile[] = [];
  private nearby: Tile[] = [];
  private standby = true;
  private retryMs = FIRST_RETRY_MS;
  private retryTimer: number | undefined;

  constructor(
    private readonly viewer: OpenSeadragon.Viewer,
    private readonly source: OpenSeadragon.TileSource,
  ) {
    TileFeed.all.add(this);
    source.downloadTileStart = (job) => job.finish(this.arrived.get(job.src), null, "image");
    viewer.addHandler("update-tile", ({ tile }) => {
      tile.exists = tile.loaded || tile.loading || this.arrived.has(tile.getUrl());
    });
    viewer.addHandler("tile-drawn", ({ tile }) => this.drawnUrls.add(tile.getUrl()));
    viewer.addHandler("update-viewport", () => this.afterFrame());
  }

  destroy(): void {
    window.clearTimeout(this.retryTimer);
    TileFeed.all.delete(this);
    this.keepOnly([]);
    TileFeed.dispatch();
  }

  /** A slide that is out of sight waits for those in sight. */
  setStandby(standby: boolean): void {
    this.standby = standby;
    TileFeed.dispatch();
  }

  /** What is on the screen comes first, then the next slide, then where a pan might lead. */
  private static dispatch(): void {
    const all = [...TileFeed.all];
    const waiting = all.filter((feed) => !feed.standby && feed.missing(feed.needed).length > 0);
    for (const feed of waiting) feed.ask(feed.needed, Number.POSITIVE_INFINITY);
    if (waiting.length > 0) return;
    const room = () => all.reduce((left, feed) => left - feed.requests.size, MAX_REQUESTS_AHEAD);
    for (const feed of all) feed.ask(feed.needed, room());
    for (const feed of all) feed.ask(feed.nearby, room());
  }

  private afterFrame(): void {
    const level = this.targetLevel();
    // Less a sliver, for which OpenSeadragon's rounding may draw no tile.
    const inView = this.tilesUnder(level, -0.001);
    const undrawn = inView.filter(({ url }) => !this.drawnUrls.has(url));
    const sharp = undrawn.length === 0;
    this.drawnUrls.clear();
    // The whole slide in one tile lies behind whatever has not come.
    this.needed = [
      ...this.tilesUnder(Math.min(level, this.source.getClosestLevel()), 0),
      ...inView,
    ];
    const hasFailed = ({ url }: Tile) => this.failedUrls.has(url);
    const around = this.tilesUnder(level, MARGIN);
    this.nearby = sharp ? around.filter((tile) => !hasFailed(tile)) : [];
    this.keepOnly([...this.needed, ...around]);
    TileFeed.dispatch();

    const failed = undrawn.filter(hasFailed);
    if (failed.length + this.failed.get().length > 0) this.failed.set(failed);
    if (!this.needed.some(hasFailed)) this.retryMs = FIRST_RETRY_MS;
    this.sharp.set(sharp);
  }

  /** The one that OpenSeadragon will draw once the zoom has ended. */
  private targetLevel(): number {
    const { source } = this;
    const { viewport } = this.viewer;
    // OpenSeadragon's types call this point a number.
    const pixel = (level: number) => source.getPixelRatio(level) as unknown as OpenSeadragon.Point;
    let level = source.maxLevel;
    while (level > 0 && viewport.deltaPixelsFromPointsNoRotate(pixel(level)).x < MIN_PIXEL_RATIO) {
      level--;
    }
    return level;
  }

  /** From the middle outwards, for the view that the viewer is heading for. */
  private tilesUnder(level: number, margin: number): Tile[] {
    const { source } = this;
    const { viewport } = this.viewer;
    const { x, y, width, height } = viewport.getBoundsNoRotate();
    const scale = 1 + 2 * margin;
    const upright = [x - margin * width, y - margin * height, scale * width, scale * height];
    const area = new OpenSeadragon.Rect(...upright).rotate(-viewport.getRotation());
    const box = area.getBoundingBox();
    const side = source.getTileWidth(level) / source.getLevelScale(level) / source.dimensions.x;
    const span = (start: number, length: number, count: number) => {
      const first = Math.max(0, Math.floor(start / side));
      const last = Math.min(count - 1, Math.floor((start + length) / side));
      return Array.from({ length: last - first + 1 }, (_, index) => first + index);
    };
    const counts = source.getNumTiles(level);
    const middle = box.getCenter();
    const offCentre = ({ bounds }: Tile) => bounds.getCenter().squaredDistanceTo(middle);
    return span(box.x, box.width, counts.x)
      .flatMap((column) =>
        span(box.y, box.height, counts.y).map((row) => ({
          url: source.getTileUrl(level, column, row) as string,
          bounds: source.getTileBounds(level, column, row),
        })),
      )
      .filter(({ bounds }) => area.intersection(bounds))
      .sort((one, other) => offCentre(one) - offCentre(other));
  }

  /** Stops fetching any others, and past a limit leaves those that came to the browser's cache. */
  private keepOnly(tiles: Tile[]): void {
    const kept = new Set(tiles.map(({ url }) => url));
    for (const [url, cancel] of this.requests) if (!kept.has(url)) cancel();
    if (this.arrived.size <= MAX_KEPT) return;
    for (const url of this.arrived.keys()) if (!kept.has(url)) this.arrived.delete(url);
  }

  private missing(tiles: Tile[]): Tile[] {
    return tiles.filter(({ url }) => !this.arrived.has(url) && !this.restingUrls.has(url));
  }

  private ask(tiles: Tile[], most: number): void {
    const unasked = this.missing(tiles).filter(({ url }) => !this.requests.has(url));
    for (const { url } of unasked.slice(0, Math.max(0, most))) this.download(url);
  }

  private download(url: string): void {
    const image = new Image();
    const end = () => {
      window.clearTimeout(timer);
      image.onload = image.onerror = null;
      this.requests.delete(url);
    };
    const cancel = () => {
      end();
      image.removeAttribute("src");
    };
    const fail = () => {
      cancel();
      this.retryLater(url);
      TileFeed.dispatch();
    };
    const timer = window.setTimeout(fail, TIMEOUT_MS);
    image.onerror = fail;
    image.onload = () => {
      end();
      this.arrived.set(url, image);
      this.failedUrls.delete(url);
      TileFeed.dispatch();
      this.viewer.world.getItemAt(0).update(true);
    };
    this.requests.set(url, cancel);
    image.src = url;
  }

  private retryLater(url: string): void {
    this.failedUrls.add(url);
    this.restingUrls.add(url);
    this.viewer.forceRedraw();
    this.retryTimer ??= window.setTimeout(() => {
      this.retryTimer = undefined;
      this.retryMs = Math.min(2 * this.retryMs, LONGEST_RETRY_MS);
      this.restingUrls.clear();
      TileFeed.dispatch();
    }, this.retryMs);
  }
}
