//! Finds the axioms among the triples, and states each as facts.

use super::classes::{BUILT_IN, CONSTRUCTORS, MALFORMED, NAMED_VALUE};
use super::{Axiom, Class, Gap, LITERAL, NOTHING, Property, Reader, THING};
use crate::formats::rdf::vocabulary::{is_built_in, owl, rdf, rdfs};
use crate::formats::rdf::{Node, Triple};

const KEY: Gap = "keys";
const RULE: Gap = "SWRL rules";
const WRONG_SORT: Gap = "a literal where an individual belongs, or the reverse";
const LONG_LIST: Gap = "very long lists of disjoint properties";

const SWRL: &str = "http://www.w3.org/2003/11/swrl#";
const MAX_DISJOINT_PROPERTIES: usize = 300;

type Read = Result<(), Gap>;

impl Reader<'_> {
    pub(super) fn read_axioms(&mut self) {
        let graph = self.graph;
        graph.triples().iter().for_each(|triple| self.read(triple, Self::axiom_at));
        // Values come last, since they matter only for a property that some axiom speaks of.
        for triple in graph.triples() {
            if self.properties.contains_key(&Ok(triple.predicate)) {
                self.read(triple, Self::value_at);
            }
        }
    }

    /// Keeps a triple as an axiom, if it states anything or should have.
    fn read(&mut self, triple: &Triple, by: fn(&mut Self, &Triple) -> Read) {
        let facts = self.theory.facts.len();
        self.theory.axioms.push(Axiom::Stated(*triple));
        self.is_assertion = false;
        let gap = by(self, triple).err();
        self.note(gap);
        if self.theory.facts.len() == facts && !self.theory.gaps.contains_key(&self.axiom()) {
            self.theory.axioms.pop();
        }
    }

    fn value_at(&mut self, triple: &Triple) -> Read {
        let property = self.property(triple.predicate)?;
        let object = self.member(triple.object, self.top_of_values(property)).ok_or(WRONG_SORT)?;
        let subject = self.individual(triple.subject);
        self.is_assertion = true;
        self.state("Asserted", &[subject, property, object]);
        Ok(())
    }

    fn axiom_at(&mut self, &Triple { subject, predicate, object, .. }: &Triple) -> Read {
        let top = |this: &Self| if this.is_datatype(subject) { LITERAL } else { THING };
        match predicate {
            rdf::TYPE => self.typed(subject, object)?,
            rdfs::SUB_CLASS_OF | owl::EQUIVALENT_CLASS | owl::DISJOINT_WITH => {
                let top = top(self);
                let (left, right) = (self.class(subject, top), self.class(object, top));
                match predicate {
                    rdfs::SUB_CLASS_OF => self.subclass(left, right),
                    owl::EQUIVALENT_CLASS => self.equivalent(left, right),
                    _ => self.disjoint(vec![left, right]),
                }
            }
            owl::DISJOINT_UNION_OF => {
                let (class, parts) = (self.class(subject, THING), self.classes(object)?);
                let union = self.any_of(&parts, THING);
                self.equivalent(class, union);
                self.disjoint(parts);
            }
            // OWL 1 lets a named class have a constructor.
            _ if CONSTRUCTORS.contains(&predicate) && self.graph.is_iri(subject) => {
                let top = top(self);
                let (class, (definition, gap)) = (self.class(subject, top), self.definition(subject, top)?);
                self.note(gap);
                self.equivalent(class, definition);
            }
            owl::SAME_AS | owl::DIFFERENT_FROM => {
                let (left, right) = (self.individual(subject), self.member(object, THING).ok_or(WRONG_SORT)?);
                self.is_assertion = true;
                if predicate == owl::SAME_AS {
                    self.equivalent(left, right)
                } else {
                    self.disjoint(vec![left, right])
                }
            }
            owl::HAS_KEY => return Err(KEY),
            rdfs::DOMAIN | rdfs::RANGE if !self.is_annotation(subject) => {
                let property = self.property(subject)?;
                let (relation, top) = match predicate {
                    rdfs::DOMAIN => ("Domain", THING),
                    _ => ("Codomain", self.top_of_values(property)),
                };
                let class = self.class(object, top);
                let gap = self.conclude(class);
                self.note(gap);
                self.state(relation, &[property, class]);
            }
            owl::INVERSE_OF if self.graph.is_blank(subject) => {}
            rdfs::SUB_PROPERTY_OF if matches!(object, owl::TOP_OBJECT_PROPERTY | owl::TOP_DATA_PROPERTY) => {}
            rdfs::SUB_PROPERTY_OF | owl::EQUIVALENT_PROPERTY | owl::INVERSE_OF
                if !self.is_annotation(subject) && !self.is_annotation(object) =>
            {
                let (left, mut right) = (self.property(subject)?, self.property(object)?);
                if predicate == owl::INVERSE_OF {
                    right = self.inverse(right);
                }
                if self.top_of_values(left) != self.top_of_values(right) {
                    return Err(WRONG_SORT);
                }
                self.subproperty(left, right);
                if predicate != rdfs::SUB_PROPERTY_OF {
                    self.subproperty(right, left);
                }
            }
            owl::PROPERTY_DISJOINT_WITH => {
                let pair = [self.property(subject)?, self.property(object)?];
                self.state("DisjointProperties", &pair);
            }
            owl::PROPERTY_CHAIN_AXIOM => {
                let (whole, steps) = (self.property(subject)?, self.property_list(object)?);
                self.chain(&steps, whole)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn typed(&mut self, subject: Node, kind: Node) -> Read {
        let part = |predicate| self.graph.object(subject, predicate).ok_or(MALFORMED);
        match kind {
            owl::CLASS | rdfs::CLASS if self.graph.is_iri(subject) && !is_built_in(subject) => {
                self.class(subject, THING);
            }
            owl::ALL_DISJOINT_CLASSES => {
                let members = self.classes(part(owl::MEMBERS)?)?;
                self.disjoint(members);
            }
            owl::ALL_DIFFERENT => {
                let list = self.graph.list(part(owl::MEMBERS).or(part(owl::DISTINCT_MEMBERS))?);
                let members = list.ok_or(MALFORMED)?.into_iter().map(|it| self.member(it, THING));
                let members = members.collect::<Option<_>>().ok_or(WRONG_SORT)?;
                self.disjoint(members);
            }
            owl::ALL_DISJOINT_PROPERTIES => {
                let members = self.property_list(part(owl::MEMBERS)?)?;
                if members.len() > MAX_DISJOINT_PROPERTIES {
                    return Err(LONG_LIST);
                }
                for (position, &one) in members.iter().enumerate() {
                    for &other in members[..position].iter().filter(|&&other| other != one) {
                        self.state("DisjointProperties", &[one, other]);
                    }
                }
            }
            owl::NEGATIVE_PROPERTY_ASSERTION => {
                let target = part(owl::TARGET_INDIVIDUAL).or(part(owl::TARGET_VALUE))?;
                let (source, property) = (part(owl::SOURCE_INDIVIDUAL)?, part(owl::ASSERTION_PROPERTY)?);
                let (source, property) = (self.individual(source), self.property(property)?);
                let target = self.member(target, self.top_of_values(property)).ok_or(WRONG_SORT)?;
                let related = self.at_least(1, property, target);
                self.is_assertion = true;
                self.subclass(source, related ^ 1);
            }
            _ if (owl::FUNCTIONAL_PROPERTY..=owl::IRREFLEXIVE_PROPERTY).contains(&kind) => {
                let property = self.property(subject)?;
                self.characterise(property, kind)?;
            }
            _ if is_built_in(kind) && !matches!(kind, owl::THING | owl::NOTHING) => {}
            _ => match self.graph.text(kind).strip_prefix(SWRL) {
                Some("Imp") => return Err(RULE),
                Some(_) => {}
                None => {
                    let (individual, class) = (self.individual(subject), self.class(kind, THING));
                    self.is_assertion = true;
                    self.subclass(individual, class);
                }
            },
        }
        Ok(())
    }

    fn characterise(&mut self, property: Property, kind: Node) -> Read {
        match kind {
            owl::FUNCTIONAL_PROPERTY | owl::INVERSE_FUNCTIONAL_PROPERTY => {
                let property =
                    if kind == owl::FUNCTIONAL_PROPERTY { property } else { self.inverse(property) };
                let limit = self.at_least(2, property, self.top_of_values(property)) ^ 1;
                self.conclude(limit);
                self.state("Functional", &[property, limit]);
            }
            _ if self.top_of_values(property) == LITERAL => return Err(WRONG_SORT),
            owl::TRANSITIVE_PROPERTY => self.chain(&[property, property], property)?,
            owl::SYMMETRIC_PROPERTY | owl::ASYMMETRIC_PROPERTY => {
                let inverse = self.inverse(property);
                if kind == owl::SYMMETRIC_PROPERTY {
                    self.subproperty(property, inverse);
                } else {
                    self.state("DisjointProperties", &[property, inverse]);
                }
            }
            owl::REFLEXIVE_PROPERTY => self.state("Reflexive", &[property]),
            owl::IRREFLEXIVE_PROPERTY => self.state("Irreflexive", &[property]),
            _ => return Err(BUILT_IN),
        }
        Ok(())
    }

    fn classes(&mut self, list: Node) -> Result<Vec<Class>, Gap> {
        Ok(self.graph.list(list).ok_or(MALFORMED)?.into_iter().map(|it| self.class(it, THING)).collect())
    }

    fn property_list(&mut self, list: Node) -> Result<Vec<Property>, Gap> {
        self.graph.list(list).ok_or(MALFORMED)?.into_iter().map(|it| self.property(it)).collect()
    }

    fn subclass(&mut self, sub: Class, class: Class) {
        let (premise, conclusion) = (self.seek(sub), self.conclude(class));
        // What an individual says of another does reach it.
        self.note(premise.or(conclusion.filter(|&gap| gap != NAMED_VALUE || !self.is_assertion)));
        self.state("SubClass", &[sub, class]);
        // What cannot be recognised can still be denied of whatever is outside its superclass.
        if premise.is_some() {
            self.seek(class ^ 1);
            self.conclude(sub ^ 1);
            self.state("SubClass", &[class ^ 1, sub ^ 1]);
        }
    }

    fn equivalent(&mut self, one: Class, other: Class) {
        self.subclass(one, other);
        self.subclass(other, one);
    }

    fn disjoint(&mut self, mut members: Vec<Class>) {
        match members[..] {
            [one, other] if one == other => return self.subclass(one, NOTHING),
            [one, other] if self.seek(one).is_some() => self.subclass(other, one ^ 1),
            [one, other] if self.seek(other).is_some() => self.subclass(one, other ^ 1),
            _ => {}
        }
        // OWL takes the members as a set.
        members.sort_unstable();
        members.dedup();
        // Editors state a pair once from each side.
        if let [one, other] = members[..]
            && !self.disjoint_pairs.insert((one, other, self.is_assertion))
        {
            return;
        }
        for member in members {
            let gap = self.seek(member);
            self.note(gap);
            self.state("Disjoint", &[member]);
        }
    }

    fn subproperty(&mut self, sub: Property, property: Property) {
        self.state("SubProperty", &[sub, property]);
        if (sub | property) % 2 == 1 {
            let inverses = [self.inverse(sub), self.inverse(property)];
            self.state("SubProperty", &inverses);
        }
    }

    fn chain(&mut self, steps: &[Property], whole: Property) -> Read {
        if steps.iter().chain([&whole]).any(|&step| self.top_of_values(step) == LITERAL) {
            return Err(WRONG_SORT);
        }
        match *steps {
            [] => return Err(MALFORMED),
            [only] => self.subproperty(only, whole),
            [mut so_far, ref middle @ .., last] => {
                for &step in middle {
                    let part =
                        2 * self.properties.insert_full(Err(self.properties.len()), THING).0 as Property;
                    self.state("Chain", &[so_far, step, part]);
                    so_far = part;
                }
                self.state("Chain", &[so_far, last, whole]);
            }
        }
        Ok(())
    }
}
