import { SqlError, type SqlType, typeNamed as typeFromText } from '../../../planner/index.ts';

export function typeNamed(given: string): SqlType {
  try {
    return typeFromText(given);
  } catch (error) {
    if (!(error instanceof SqlError)) throw error;
    // Its position would be one within the string.
    throw new SqlError('QUERY_VALIDATION', `read_csv cannot read a column as '${given}'`, {
      hint: error.hint,
    });
  }
}
