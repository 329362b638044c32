/** The text being typed, and the cursor in it. It knows nothing of keys or of the screen. */
import { graphemes } from '../terminal.ts';

/** No grapheme that anybody types is longer. */
const GRAPHEME_UNITS = 64;

export class Draft {
  text = '';
  cursor = 0;

  get before(): string {
    return this.text.slice(0, this.cursor);
  }

  get after(): string {
    return this.text.slice(this.cursor);
  }

  set(text: string): void {
    this.text = text;
    this.cursor = text.length;
  }

  insert(text: string): void {
    this.text = this.before + text + this.after;
    this.cursor += text.length;
  }

  /** Gives what it deleted. */
  deleteTo(position: number): string {
    const [from, to] = [Math.min(position, this.cursor), Math.max(position, this.cursor)];
    const deleted = this.text.slice(from, to);
    this.text = this.text.slice(0, from) + this.text.slice(to);
    this.cursor = from;
    return deleted;
  }

  get left(): number {
    return this.cursor - ([...graphemes(this.before.slice(-GRAPHEME_UNITS))].at(-1)?.length ?? 0);
  }

  get right(): number {
    return this.cursor + ([...graphemes(this.after.slice(0, GRAPHEME_UNITS))].at(0)?.length ?? 0);
  }

  get wordLeft(): number {
    return this.before.search(/[\p{L}\p{N}_]*[^\p{L}\p{N}_]*$/u);
  }

  get wordRight(): number {
    return this.cursor + (/^[^\p{L}\p{N}_]*[\p{L}\p{N}_]*/u.exec(this.after)?.[0].length ?? 0);
  }

  get lineStart(): number {
    return this.before.lastIndexOf('\n') + 1;
  }

  get lineEnd(): number {
    return this.cursor + `${this.after}\n`.indexOf('\n');
  }

  /** False if there is no such line. */
  moveLine(direction: 'up' | 'down'): boolean {
    if (direction === 'up' ? this.lineStart === 0 : this.lineEnd === this.text.length) return false;
    const column = [...graphemes(this.text.slice(this.lineStart, this.cursor))].length;
    this.cursor = direction === 'up' ? this.lineStart - 1 : this.lineEnd + 1;
    const line = [...graphemes(this.text.slice(this.lineStart, this.lineEnd))];
    this.cursor = this.lineStart + line.slice(0, column).join('').length;
    return true;
  }
}
