/** Requests to the server. No address starts at the root, so a proxy may add any prefix. */

export const HOME = location.pathname.replace(/\/?$/, "/");

export class Refusal extends Error {
  constructor(
    /** 0 if no answer came. */
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function apiAddress(path: string, query = new URLSearchParams()): string {
  return `${HOME}api/v1/${path}?${query.toString()}`;
}

export async function send(address: string, options: RequestInit = {}): Promise<Response> {
  const reply = await fetch(address, options).catch(() => {
    throw new Refusal(0, "The server does not answer.");
  });
  if (reply.ok) return reply;
  // A proxy refuses with a whole page.
  const isOurs = reply.headers.get("Content-Type")?.startsWith("text/plain");
  throw new Refusal(reply.status, isOurs ? await reply.text() : `HTTP status ${reply.status}.`);
}

export async function ask<Answer>(path: string, query?: URLSearchParams): Promise<Answer> {
  return (await (await send(apiAddress(path, query))).json()) as Answer;
}

export function reason(failure: unknown): string {
  return failure instanceof Refusal ? failure.message : "The server's answer cannot be read.";
}
