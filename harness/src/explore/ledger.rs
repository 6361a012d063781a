//! The account of every breach and difference that a search has seen. Nothing that is entered is ever taken out.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::{
    finding,
    lead::{CaseResult, Lead},
    signs::Sighting,
};
use crate::results::{self, Fate, Finding, FindingKind, LedgerEntry};

pub struct Ledger {
    /// The ids that the user has listed.
    listed: Vec<String>,
    seen: usize,
    /// By key.
    accounts: BTreeMap<String, Account>,
    /// By signature.
    leads: IndexMap<String, Lead>,
}

struct Account {
    kind: FindingKind,
    seen: usize,
    /// The leads that it was, or went with.
    leads: BTreeSet<String>,
}

/// All that is to be told of a search.
pub struct Closed {
    pub findings: Vec<Finding>,
    /// The listed ids that were seen.
    pub known: Vec<String>,
    pub unrepeated: BTreeMap<String, usize>,
    pub ledger: results::Ledger,
}

impl Ledger {
    pub fn new(listed: Vec<String>) -> Self {
        Self { listed, seen: 0, accounts: BTreeMap::new(), leads: IndexMap::new() }
    }

    /// `walk` is the number of the walk that showed them, if no replay did.
    pub fn enter(&mut self, sightings: &[Sighting], walk: Option<u64>) {
        self.seen +=
            sightings.iter().map(|sighting| sighting.group().map_or(1, |group| group.all().count())).sum::<usize>();
        for sighting in sightings {
            let signature = sighting.signature();
            for key in sighting.keys() {
                let account = self.accounts.entry(key).or_insert(Account {
                    kind: sighting.kind(),
                    seen: 0,
                    leads: BTreeSet::new(),
                });
                account.seen += 1;
                account.leads.insert(signature.clone());
            }
            self.leads.entry(signature).or_insert_with(|| Lead::new(sighting.clone())).see(sighting, walk);
        }
    }

    /// How many different signs there have been that the change may be to blame for.
    pub fn suspects(&self) -> usize {
        self.leads.values().filter(|lead| lead.was_suspect).count()
    }

    fn is_listed(&self, lead: &Lead) -> bool {
        self.listed.contains(&lead.best.key())
    }

    /// The signature of a finding, confirmed or listed, whose cause this sighting has. `own` is its own lead's.
    pub fn explanation(&self, own: &str, sighting: &Sighting) -> Option<String> {
        let is_found = |lead: &Lead| matches!(lead.outcome, Some(CaseResult::Confirmed(_))) || self.is_listed(lead);
        let mut others = self.leads.iter().filter(|(signature, lead)| *signature != own && is_found(lead));
        others.find(|(_, lead)| lead.explains(sighting)).map(|(signature, _)| signature.clone())
    }

    /// Opens the next case: a breach before a difference, one at a move that has shown least so far, and then the shortest.
    /// A sign that an open case may yet
    /// explain waits for that.
    pub fn open_case(&mut self) -> Option<(String, Sighting)> {
        loop {
            let awaits = |lead: &Lead| self.leads.values().any(|open| open.is_open && open.explains(&lead.best));
            let due = self.leads.iter().filter(|(_, lead)| lead.is_due() && !self.is_listed(lead) && !awaits(lead));
            let found = Vec::from_iter(
                self.leads.values().filter(|lead| lead.is_open || lead.is_settled()).map(|lead| lead.best.last_move()),
            );
            let twins = |lead: &Lead| found.iter().filter(|kind| **kind == lead.best.last_move()).count();
            let (signature, lead) =
                due.min_by_key(|(_, lead)| (lead.tries, lead.best.group().is_some(), twins(lead), lead.best.at))?;
            let (signature, same) = (signature.clone(), self.explanation(signature, &lead.best));
            match same {
                Some(other) => self.leads[&signature].outcome = Some(CaseResult::Same(other)),
                None => return Some((signature.clone(), self.leads[&signature].open())),
            }
        }
    }

    pub fn lead(&mut self, signature: &str) -> &mut Lead {
        &mut self.leads[signature]
    }

    /// What a lead has come to, why, and the lead that says so.
    fn fate<'a>(&'a self, signature: &'a str) -> (Fate, String, &'a str) {
        let lead = &self.leads[signature];
        let is_a_breach = lead.best.breach().is_some();
        let (fate, reason) = match &lead.outcome {
            _ if self.is_listed(lead) => (Fate::Known, "it is listed as known"),
            Some(CaseResult::Confirmed(_)) => (Fate::Confirmed, "it repeats"),
            Some(CaseResult::Same(other)) => return self.fate(other),
            _ if lead.best.breach().is_some_and(|breach| breach.blinds_the_search()) => {
                (Fate::Unconfirmed, "it was not shown again")
            }
            _ if !lead.was_on_after => (Fate::Known, "only the old build breaks it"),
            _ if lead.was_on_before => (Fate::Known, "the old build breaks it too"),
            Some(CaseResult::Unrepeated(why)) => {
                (if is_a_breach { Fate::Unconfirmed } else { Fate::Noise }, why.as_str())
            }
            None => (Fate::Unconfirmed, "the search ended before it had been looked into"),
        };
        (fate, reason.to_owned(), signature)
    }

    pub fn close(&mut self) -> Closed {
        // Those that no case has come to may still have the cause of a finding.
        for signature in Vec::from_iter(self.leads.keys().cloned()) {
            let lead = &self.leads[&signature];
            if let Some(other) =
                self.explanation(&signature, &lead.best).filter(|_| lead.outcome.is_none() && !self.is_listed(lead))
            {
                self.leads[&signature].outcome = Some(CaseResult::Same(other));
            }
        }
        let mut findings = IndexMap::new();
        for (signature, lead) in &self.leads {
            let mut finding = match (&lead.outcome, self.fate(signature)) {
                (Some(CaseResult::Confirmed(finding)), (Fate::Confirmed, ..)) => (**finding).clone(),
                (_, (Fate::Unconfirmed, why, own)) if own == signature => {
                    Finding { history: vec![why], ..finding::of(&lead.best, lead.best.breach().is_some()) }
                }
                _ => continue,
            };
            let seen = self.accounts.get(&finding.id).map_or(0, |account| account.seen);
            let count = format!("seen {seen} times, {} of them in walks and the rest in replays", lead.walks);
            finding.history.splice(..0, [count].into_iter().chain(lead.history.clone()));
            findings.insert(signature.as_str(), finding);
        }

        let mut entries = Vec::new();
        for (id, Account { kind, seen, leads }) in &self.accounts {
            let is_other = |signature: &str| self.leads[signature].best.key() != *id;
            // Where it is a finding of its own, that is its end. Anywhere else it shares the weightiest.
            let weight = |(fate, _, lead): &(Fate, String, &str)| {
                (*fate > Fate::Unconfirmed || is_other(lead), *fate, is_other(lead))
            };
            let Some((mut end, mut reason, lead)) = leads.iter().map(|lead| self.fate(lead)).min_by_key(weight) else {
                continue;
            };
            let mut with = is_other(lead).then(|| self.leads[lead].best.key());
            if let Some(finding) = findings.get_mut(lead).filter(|finding| with.is_some() && !finding.also.contains(id))
            {
                finding.also.push(id.clone());
            }
            if self.listed.contains(id) {
                (end, reason, with) = (Fate::Known, "it is listed as known".to_owned(), None);
            }
            entries.push(LedgerEntry { id: id.clone(), kind: *kind, seen: *seen, end, with, reason });
        }
        entries.sort_by_key(|entry| entry.end);

        let mut unrepeated = BTreeMap::new();
        for lead in self.leads.values().filter(|lead| matches!(lead.outcome, Some(CaseResult::Unrepeated(_)))) {
            *unrepeated.entry(lead.best.key()).or_default() += lead.tries;
        }
        Closed {
            findings: findings.into_values().collect(),
            known: self.listed.iter().filter(|id| self.accounts.contains_key(*id)).cloned().collect(),
            unrepeated,
            ledger: results::Ledger { seen: self.seen, entries },
        }
    }
}
