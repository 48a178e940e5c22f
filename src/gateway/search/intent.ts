const COURTESY =
  /^(?:[\s\p{P}]|please\b|(?:can|could|would|will) you\b|help me\b|i(?: want| need|'d like| would like) to\b|how (?:to|do i|can i)\b)+/iu;

const QUESTION =
  /^(?:what|which|who|whose|any|when|where|why|how|is|am|are|was|were|has|have|did|does|do|give me|i need|pull up|get|list|show|see|view|display|fetch|read|retrieve|download|search|find|look|tell|check|compare|export)\b/i;

const UNDOING = /^(?:stop|undo|take|cancel|lift|delete|remove|clear|drop|revoke)\b/i;

/** A request without the words that lead up to its verb. */
export function dropCourtesy(query: string): string {
  return query.replace(COURTESY, '');
}

/** Whether a request asks for knowledge, and not for a change. */
export function isQuestion(query: string): boolean {
  return QUESTION.test(query);
}

/** "Stop following" is to "unfollow". */
export function isUndoing(query: string): boolean {
  return UNDOING.test(query);
}
