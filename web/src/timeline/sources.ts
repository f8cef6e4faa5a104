/** Where the bytes of tiles come from: the page itself, or `sonde view`. */
import { Reader } from "./reader";

export interface TileSource {
  has: (index: number) => boolean;
  read: (index: number) => Promise<Uint8Array>;
}

/** As many as src/server/viewer.c answers. */
const MOST_TILES_ASKED = 64;

function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  return bytes;
}

async function inflate(packed: Uint8Array<ArrayBuffer>): Promise<Uint8Array> {
  const { readable, writable } = new DecompressionStream("deflate");
  const [reader, writer] = [readable.getReader(), writable.getWriter()];
  const chunks: Uint8Array[] = [];
  // The reader reports whatever goes wrong.
  void Promise.allSettled([writer.write(packed), writer.close()]);
  for (let next = await reader.read(); !next.done; next = await reader.read())
    chunks.push(next.value);
  const bytes = new Uint8Array(chunks.reduce((sum, chunk) => sum + chunk.length, 0));
  chunks.reduce((at, chunk) => (bytes.set(chunk, at), at + chunk.length), 0);
  return bytes;
}

/** From src/report/timeline/embed.c, which leaves out the finest tiles that do not fit. */
export function embeddedTiles(): TileSource {
  const element = (index: number) => document.getElementById(`tile-${index}`);
  return {
    has: (index) => element(index) !== null,
    read: (index) => inflate(fromBase64(element(index)?.textContent ?? "")),
  };
}

async function fetchTiles(indexes: number[]): Promise<Uint8Array[]> {
  const response = await fetch(`tiles/${indexes.join(",")}`).catch(() => {
    throw new Error("sonde view does not answer. Has it been stopped?");
  });
  if (!response.ok) throw new Error(await response.text());
  const reader = new Reader(new Uint8Array(await response.arrayBuffer()));
  // Copies, or one tile would keep the whole reply in memory.
  return indexes.map(() => reader.counted().slice());
}

/** The tiles that are asked for together share a request. */
export function servedTiles(): TileSource {
  let batch: { indexes: number[]; reply: Promise<Uint8Array[]> } | null = null;
  const start = () => {
    const indexes: number[] = [];
    const reply = Promise.resolve().then(() => {
      batch = null;
      return fetchTiles(indexes);
    });
    return { indexes, reply };
  };
  const read = async (index: number) => {
    if (!batch || batch.indexes.length === MOST_TILES_ASKED) batch = start();
    const place = batch.indexes.push(index) - 1;
    return (await batch.reply)[place] ?? new Uint8Array();
  };
  return { has: () => true, read };
}
