/** Keeps a draft drawn at the foot of the terminal. It breaks long lines itself, so it always knows where the cursor is. */
import type { WriteStream } from 'node:tty';
import { visible } from '../cells.ts';
import { cellsOf, graphemes, painter, widthOf } from '../terminal.ts';
import type { Draft } from './draft.ts';

interface Layout {
  readonly rows: readonly string[];
  readonly row: number;
  readonly column: number;
}

export class Display {
  /** How far the terminal's cursor is below the first row that was drawn. */
  private depth = 0;

  constructor(private readonly stream: WriteStream) {}

  /** A draft that is taller than the screen shows the part around its cursor. */
  draw(prompt: string, draft: Draft): void {
    const { rows, row, column } = this.laidOut(prompt, draft);
    const height = this.stream.rows || 24;
    const first = Math.max(0, row - height + 1);
    const shown = rows.slice(first, first + height);
    const back = up(shown.length - 1 - (row - first));
    this.stream.write(`${this.erasure()}${shown.join('\n')}${back}\x1b[${column + 1}G`);
    this.depth = row - first;
  }

  /** Draws it whole, for the last time, and goes on to the next line. */
  leave(prompt: string, draft: Draft, ending = ''): void {
    this.stream.write(`${this.erasure()}${this.laidOut(prompt, draft).rows.join('\n')}${ending}\n`);
    this.depth = 0;
  }

  clearScreen(): void {
    this.stream.write('\x1b[H\x1b[2J');
    this.depth = 0;
  }

  private erasure(): string {
    return `${up(this.depth)}\r\x1b[J`;
  }

  private laidOut(prompt: string, { text, cursor }: Draft): Layout {
    const paint = painter(this.stream);
    // Terminals differ in where they leave the cursor after the last cell, so that one is never used.
    const width = widthOf(this.stream) - 1;
    const rows = [paint('strong', prompt)];
    let [offset, column] = [0, prompt.length];
    let place: { row: number; column: number } | undefined;
    for (const grapheme of graphemes(text)) {
      const shown = grapheme === '\n' ? '' : grapheme === '\t' ? '  ' : visible(grapheme);
      if (column + cellsOf(shown) > width) {
        rows.push('');
        column = 0;
      }
      if (offset >= cursor) place ??= { row: rows.length - 1, column };
      rows[rows.length - 1] += shown;
      column += cellsOf(shown);
      offset += grapheme.length;
      if (grapheme !== '\n') continue;
      rows.push(paint('faint', '> '.padStart(prompt.length, ' ')));
      column = prompt.length;
    }
    return { rows, ...(place ?? { row: rows.length - 1, column }) };
  }
}

function up(rows: number): string {
  return rows > 0 ? `\x1b[${rows}A` : '';
}
