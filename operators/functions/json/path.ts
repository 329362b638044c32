/** Paths into a JSON tree: JSONPath (`$.a[0]`), JSON pointer (`/a/0`), or a bare key or index. */
import { type ErrorCode, SqlError } from '../../../planner/index.ts';
import { type Json, JsonObject } from './parse.ts';

export type Step =
  /** A pointer's `/0` has both a key and an index. A negative index counts from the end. */
  | { readonly kind: 'child'; readonly key?: string; readonly index?: number }
  | { readonly kind: 'members' | 'elements' | 'children' }
  /** The value itself, and everything inside it. */
  | { readonly kind: 'descendants' };

export type Path = readonly Step[];

const KEY = /\.(?:"((?:[^"\\]|\\.)+)"|([^.["][^.[]*))/sy;
const INDEX = /\[(?:(\*)|(\d+)|#?-(\d+)|#)\]/y;

export function hasWildcard(path: Path): boolean {
  return path.some(({ kind }) => kind !== 'child');
}

export function parsePath(path: string | bigint, code: ErrorCode): Path {
  if (typeof path === 'bigint') return [{ kind: 'child', index: Number(path) }];
  if (path === '') return [];
  if (path === '*') return [{ kind: 'members' }];
  if (path.startsWith('/')) return path.slice(1).split('/').map(pointerStep);
  if (!path.startsWith('$')) return [{ kind: 'child', key: path }];
  const steps: Step[] = [];
  for (let at = 1; at < path.length; ) {
    const next = takeStep(path, at, steps);
    if (next === undefined) throw new SqlError(code, `Malformed JSON path at '${path.slice(at)}'`);
    at = next;
  }
  if (steps.at(-1)?.kind === 'descendants') steps.push({ kind: 'children' });
  return steps;
}

function pointerStep(token: string): Step {
  const key = token.replaceAll('~1', '/').replaceAll('~0', '~');
  return { kind: 'child', key, index: /^(?:0|[1-9]\d*)$/.test(token) ? Number(token) : undefined };
}

/** Adds the step that starts at `at`, and gives where it ends. */
function takeStep(path: string, at: number, steps: Step[]): number | undefined {
  if (path.startsWith('..', at) || path.startsWith('.**', at)) {
    if (steps.at(-1)?.kind !== 'descendants') steps.push({ kind: 'descendants' });
    if (path[at + 1] === '*') return at + 3;
    return at + (path[at + 2] === '[' ? 2 : 1);
  }
  if (path.startsWith('.*', at)) {
    steps.push({ kind: steps.at(-1)?.kind === 'descendants' ? 'children' : 'members' });
    return at + 2;
  }
  const pattern = path[at] === '.' ? KEY : INDEX;
  pattern.lastIndex = at;
  const match: (string | undefined)[] | null = pattern.exec(path);
  if (match === null) return undefined;
  if (pattern === KEY)
    steps.push({ kind: 'child', key: match[2] ?? match[1]?.replaceAll(/\\(["\\])/g, '$1') });
  else if (match[1] !== undefined) steps.push({ kind: 'elements' });
  else
    steps.push({
      kind: 'child',
      index: match[3] ? 0 - Number(match[3]) : match[2] ? Number(match[2]) : undefined,
    });
  return pattern.lastIndex;
}

function childrenOf(json: Json): Json[] {
  if (json instanceof JsonObject) return json.entries.map(([, value]) => value);
  return Array.isArray(json) ? json : [];
}

/** Level by level. */
export function descendantsOf(json: Json): Json[] {
  const found = [json];
  for (const value of found) for (const child of childrenOf(value)) found.push(child);
  return found;
}

function follow(json: Json, step: Step): Json[] {
  switch (step.kind) {
    case 'child': {
      let child: Json | undefined;
      if (json instanceof JsonObject && step.key !== undefined) child = json.get(step.key);
      if (Array.isArray(json) && step.index !== undefined) child = json.at(step.index);
      return child === undefined ? [] : [child];
    }
    case 'members':
      return json instanceof JsonObject ? childrenOf(json) : [];
    case 'elements':
      return Array.isArray(json) ? json : [];
    case 'children':
      return childrenOf(json);
    case 'descendants':
      return descendantsOf(json);
  }
}

/** At most one, unless the path has a wildcard. */
export function matches(json: Json, path: Path): Json[] {
  let found = [json];
  for (const step of path) found = found.flatMap((value) => follow(value, step));
  return found;
}
