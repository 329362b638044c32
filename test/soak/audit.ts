import type { Connection } from 'bobbin-sql';
import { checkNoneLost } from './ledger.ts';
import { MARKS, type Marks } from './model.ts';
import { BALANCES, checkAnswer, EVERY_ENTRY, marksInView, type Row, VIEWS } from './questions.ts';

/** Checks every row of one snapshot, and gives its marks. */
export function audit(db: Connection, acknowledged: Marks, where: string): Promise<Marks> {
  return db.transaction(async (tx) => {
    const rows = async (text: string): Promise<Row[]> =>
      (await tx.query<Row>(text, { rowMode: 'array' })).rows;
    const marks = (await rows(MARKS)).map(([commits]) => Number(commits));
    checkNoneLost(marks, acknowledged, where);
    for (const question of [EVERY_ENTRY, BALANCES]) checkAnswer(question, await rows(question.text), marks);
    for (const view of VIEWS) {
      const stored = await rows(`FROM ${view.name}`);
      const viewMarks = marksInView(stored, marks.length);
      checkAnswer(view, stored, viewMarks);
      checkNoneLost(marks, viewMarks, `the table under the view ${view.name} in ${where}`);
    }
    return marks;
  });
}
