// What code.js and ui.js send each other. This file is only for the type check.

/** A capture whose answer has not arrived. Sending it again with its key records it once. */
interface Submission {
  key: string
  body: { type: string; what: string; why: string; domain: string; source: string; context?: object }
}

/** The selected frame, or the page when nothing is selected. */
interface Place {
  nodeId: string
  name: string
  fileName: string
  fileKey: string | undefined
  isBoard: boolean
}

type ToUi =
  | { type: "stored"; token: string; unanswered: Submission | null }
  | { type: "place"; place: Place }

type ToFigma =
  | { type: "ready" }
  | { type: "store"; name: "token" | "unanswered"; value: string | Submission | null }
  | { type: "open"; url: string }
