/** What a terminal can show. */
import type { WriteStream } from 'node:tty';
import stringWidth from 'string-width';

const STYLES = { strong: 1, faint: 2, error: 31 };

export type Paint = (style: keyof typeof STYLES, text: string) => string;

export const UNPAINTED: Paint = (_, text) => text;

export function isDumb(): boolean {
  return process.env.TERM === 'dumb';
}

export function painter(stream: WriteStream): Paint {
  if (!stream.isTTY || process.env.NO_COLOR || isDumb()) return UNPAINTED;
  return (style, text) => `\x1b[${STYLES[style]}m${text}\x1b[0m`;
}

/** A terminal that does not know its size says 0. */
export function widthOf(stream: WriteStream): number {
  return stream.columns || 80;
}

const segmenter = new Intl.Segmenter();

/** What a reader takes for single characters. */
export function* graphemes(text: string): Generator<string> {
  for (const { segment } of segmenter.segment(text)) yield segment;
}

export function cellsOf(text: string): number {
  return /^[ -~]*$/.test(text) ? text.length : stringWidth(text);
}

export function cutTo(text: string, cells: number): string {
  if (cellsOf(text) <= cells) return text;
  let [kept, used] = ['', 1];
  for (const grapheme of graphemes(text)) {
    used += cellsOf(grapheme);
    if (used > cells) break;
    kept += grapheme;
  }
  return `${kept}…`;
}
