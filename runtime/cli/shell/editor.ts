/** Reads one entry of any number of lines. Node's readline cannot go back to a line once it has been ended. */
import type { WriteStream } from 'node:tty';
import { SqlError, tokenize } from '../../../planner/index.ts';
import { visible } from '../cells.ts';
import { type Completions, commonBeginning } from './completion.ts';
import { Display } from './display.ts';
import { Draft } from './draft.ts';
import type { History } from './history.ts';
import type { Keyboard } from './keyboard.ts';

type Place = 'left' | 'right' | 'wordLeft' | 'wordRight' | 'lineStart' | 'lineEnd';

const MOVES = keyed<Place>({
  left: ['left', 'ctrl-b'],
  right: ['right', 'ctrl-f'],
  wordLeft: ['ctrl-left', 'meta-left', 'meta-b'],
  wordRight: ['ctrl-right', 'meta-right', 'meta-f'],
  lineStart: ['home', 'ctrl-a'],
  lineEnd: ['end', 'ctrl-e'],
});
const DELETIONS = keyed<Place>({
  left: ['backspace'],
  right: ['delete', 'ctrl-d'],
  wordLeft: ['ctrl-w', 'meta-backspace'],
  wordRight: ['meta-d'],
  lineStart: ['ctrl-u'],
  lineEnd: ['ctrl-k'],
});
const LISTED_CHOICES = 60;

function keyed<Action extends string>(keys: Record<Action, readonly string[]>): ReadonlyMap<string, Action> {
  return new Map(
    (Object.keys(keys) as Action[]).flatMap((action) => keys[action].map((key) => [key, action])),
  );
}

export class Editor {
  private readonly display: Display;
  private readonly draft = new Draft();
  /** The history and then the new entry, each as it has been edited since. */
  private entries: string[] = [];
  private position = 0;
  private searched: string | undefined;
  private deleted = '';

  constructor(
    private readonly keyboard: Keyboard,
    private readonly output: WriteStream,
    private readonly history: History,
    private readonly complete: (draft: Draft) => Promise<Completions>,
  ) {
    this.display = new Display(output);
  }

  /** Empty after Ctrl-C, and undefined at the end of the input. */
  async read(prompt: string): Promise<string | undefined> {
    const { draft, display, keyboard } = this;
    draft.set('');
    this.entries = [...this.history.entries, ''];
    this.position = this.entries.length - 1;
    for (;;) {
      if (!keyboard.hasMore) display.draw(prompt, draft);
      const { name, text } = await keyboard.next();
      if (name !== 'ctrl-r') this.searched = undefined;
      const isEnd = name === 'hangup' || (name === 'ctrl-d' && draft.text === '');
      const isEntered = (name === 'return' || name === 'enter') && isComplete(draft.text);
      if (isEnd || isEntered || name === 'ctrl-c') {
        display.leave(prompt, draft, name === 'ctrl-c' ? '^C' : '');
        return isEnd ? undefined : isEntered ? draft.text : '';
      }
      if (text !== undefined) draft.insert(text);
      else if (name === 'tab') await this.completeWord(prompt);
      else this.edit(name);
    }
  }

  private edit(key: string): void {
    const { draft } = this;
    const [move, deletion] = [MOVES.get(key), DELETIONS.get(key)];
    if (move !== undefined) draft.cursor = draft[move];
    else if (deletion === 'left' || deletion === 'right') draft.deleteTo(draft[deletion]);
    else if (deletion !== undefined) this.deleted = draft.deleteTo(draft[deletion]);
    else if (['return', 'enter', 'meta-return'].includes(key)) draft.insert('\n');
    else if (key === 'ctrl-p' || (key === 'up' && !draft.moveLine(key))) this.recall(this.position - 1);
    else if (key === 'ctrl-n' || (key === 'down' && !draft.moveLine(key))) this.recall(this.position + 1);
    else if (key === 'ctrl-r') this.search();
    else if (key === 'ctrl-y') draft.insert(this.deleted);
    else if (key === 'ctrl-l') this.display.clearScreen();
    else if (key === 'ctrl-z') this.keyboard.suspend();
  }

  private recall(position: number): void {
    if (position < 0 || position >= this.entries.length) return;
    this.entries[this.position] = this.draft.text;
    this.position = position;
    this.draft.set(this.entries[position]);
  }

  /** For the next earlier entry that holds what had been typed. */
  private search(): void {
    const searched = (this.searched ??= this.draft.text.toLowerCase());
    this.recall(
      this.entries.slice(0, this.position).findLastIndex((entry) => entry.toLowerCase().includes(searched)),
    );
  }

  private async completeWord(prompt: string): Promise<void> {
    const { draft } = this;
    if (/(^|\n)\s*$/.test(draft.before)) return draft.insert('  ');
    const { typed, choices } = await this.complete(draft);
    if (choices.length === 0) return;
    const common = commonBeginning(choices);
    if (choices.length === 1 || common.length > typed.length) {
      draft.deleteTo(draft.cursor - typed.length);
      return draft.insert(common);
    }
    const more = choices.length > LISTED_CHOICES ? `  … ${choices.length} in all` : '';
    this.display.leave(prompt, draft);
    this.output.write(`${visible(choices.slice(0, LISTED_CHOICES).join('  '))}${more}\n`);
  }
}

/** A command, nothing, or SQL that ends with a semicolon outside any quotes and comments. */
function isComplete(text: string): boolean {
  if (/^\s*\.[a-z]/i.test(text)) return true;
  try {
    return (tokenize(text).at(-2)?.key ?? ';') === ';';
  } catch (error) {
    return !(error instanceof SqlError && error.message.startsWith('Unterminated')) && /;\s*$/.test(text);
  }
}
