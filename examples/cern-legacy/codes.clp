; CODES finds the broken part of a knobchain, by asking an operator for measurements.
; Load it into CLIPS and call (consult).

(deftemplate suspect
  (slot name (type STRING))
  (slot level (allowed-symbols knobchain module detail))
  (slot priority (type INTEGER) (default 50))
  (slot state (allowed-symbols waiting examined cleared faulty)))

(deftemplate reading
  (slot of (type STRING))
  (slot deviates (allowed-symbols yes no)))

; Every knobchain is built alike.
(deffacts hardware
  (modules "drive" "readout")
  (details "drive" "dac" "fuse")
  (details "readout" "adc" "cable"))

(deffunction suspect-parts (?whole ?level ?priority ?parts)
  (foreach ?part ?parts
    (assert (suspect (name (str-cat ?whole "/" ?part)) (level ?level) (priority (min 100 (+ ?priority 10)))))))

;;; Judging the suspect that is being examined

(defrule open-knobchain "It cannot be measured as a whole."
  ?s <- (suspect (name ?name) (level knobchain) (priority ?priority) (state examined))
  (modules $?modules)
  =>
  (modify ?s (state cleared))
  (suspect-parts ?name module ?priority ?modules))

(defrule open-module
  ?s <- (suspect (name ?name) (level module) (priority ?priority) (state examined))
  (reading (of ?name) (deviates yes))
  (details ?module $?details)
  (test (str-index (str-cat "/" ?module) ?name))
  =>
  (modify ?s (state cleared))
  (suspect-parts ?name detail ?priority ?details))

(defrule blame-detail
  ?s <- (suspect (name ?name) (level detail) (state examined))
  (reading (of ?name) (deviates yes))
  =>
  (modify ?s (state faulty)))

(defrule clear-part
  ?s <- (suspect (name ?name) (level ~knobchain) (state examined))
  (reading (of ?name) (deviates no))
  =>
  (modify ?s (state cleared)))

;;; The consultation

(defrule choose-suspect
  (consulting)
  (not (suspect (state examined|faulty)))
  ?s <- (suspect (priority ?best) (state waiting))
  (not (suspect (priority ?other&:(> ?other ?best)) (state waiting)))
  =>
  (modify ?s (state examined)))

(defrule ask-operator
  (consulting)
  (suspect (name ?name) (level ~knobchain) (state examined))
  =>
  (printout t "Does " ?name " deviate? ")
  (assert (reading (of ?name) (deviates (if (eq (lowcase (sub-string 1 1 (str-cat (read)))) "y") then yes else no)))))

(defrule report-fault
  (consulting)
  (suspect (name ?name) (state faulty))
  =>
  (printout t "The fault is in " ?name "." crlf))

(defrule report-no-fault
  (consulting)
  (not (suspect (state ~cleared)))
  =>
  (printout t "The knobchain is in order." crlf))

(deffunction consult ()
  (reset)
  (printout t "Which knobchain? ")
  (assert (suspect (name (str-cat (read))) (level knobchain)) (consulting))
  (run))
