//! Which selection applies when none is typed: the rules, their order, and what each of them selects.

use std::fmt::{self, Display};

use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::base::text::shell_line;
use crate::catalog::addons::has_addons;
use crate::catalog::approvals::Approvals;
use crate::catalog::{Catalog, lint};
use crate::clients::agent::addons::Kind;
use crate::clients::known;
use crate::config::dialect::{Dialect, team};
use crate::launch::command_line::{CommandLine, MasterFile};
use crate::launch::resuming::Earlier;
use crate::select::words::{self, Keyword};
use crate::select::{self, team_default};
use crate::state::defaults::{Reach, SavedDefaults};
use crate::state::last::Launcher;
use crate::state::project::ProjectStore;
use crate::ui;

const VARIABLE: &str = "MCPSEL_SELECT";

/// What can choose a selection in the user's place.
#[derive(Clone, PartialEq)]
pub enum Rule {
    /// What the resumed conversation had.
    Conversation,
    /// The agent's last selection here, for a resumed conversation whose own cannot be told.
    LastHere,
    Variable,
    /// A default that the user has saved.
    Saved(Reach),
    /// The `"default"` in `.mcpsel.json`.
    Team,
}

/// Selectors that were not typed, and the rule that chose them.
#[derive(Clone)]
pub struct Implied {
    pub selectors: Vec<String>,
    pub rule: Rule,
}

/// The rules, of which the first that has a selection applies.
fn order(context: &Context) -> Vec<Rule> {
    let mut rules = vec![Rule::Conversation, Rule::LastHere, Rule::Variable];
    rules.extend(Reach::within_project(context).into_iter().map(Rule::Saved));
    rules.push(Rule::Team);
    rules.extend(Reach::beyond_project(context).map(Rule::Saved));
    rules
}

/// The selectors that this launch would have with none typed. `None` leaves the agent as it is without mcpsel.
/// What the user should know about a rule that was passed over is added to `notes`.
pub fn for_launch(
    command: &CommandLine,
    master: &mut MasterFile,
    notes: &mut Vec<String>,
) -> Result<Option<Implied>> {
    let viewer = command.agent.map(|agent| agent.dialect);
    by_each_rule(&command.context, viewer, Some(command), master, notes).next().transpose()
}

/// The same for typed selectors that add something, if they leave the servers, the skills or the plugins open.
pub fn for_other_kinds(
    command: &CommandLine,
    master: &mut MasterFile,
    notes: &mut Vec<String>,
) -> Result<Option<Implied>> {
    let CommandLine { context, selectors, .. } = command;
    let resumes = command.conversation.as_ref().is_some_and(|it| !matches!(it.earlier, Earlier::Nothing));
    if !resumes && !may_involve_addons(command, master)? {
        return Ok(None);
    }
    let Some(implied) = for_launch(command, master, notes)? else { return Ok(None) };
    let viewer = command.agent.map(|agent| agent.dialect);
    let has_say =
        |catalog: &Catalog| select::draws_on_implied(selectors, &implied.selectors, catalog, viewer);
    let has_say = match has_say(master.read(context)?) {
        Ok(has_say) => has_say,
        // The selection itself will say what is wrong.
        Err(_) => has_say(master.read_with_sources(context)?).unwrap_or(true),
    };
    Ok(has_say.then_some(implied))
}

/// It reads no file that the launch would not read anyway.
fn may_involve_addons(command: &CommandLine, master: &mut MasterFile) -> Result<bool> {
    let CommandLine { context, selectors, .. } = command;
    let in_variable = context.var(VARIABLE).unwrap_or_default();
    if selectors.iter().any(|word| Kind::is_in(word))
        || in_variable.to_string_lossy().split_whitespace().any(Kind::is_in)
        || ProjectStore::of(context).may_have_addons_in_defaults()
    {
        return Ok(true);
    }
    let mut catalog = master.read(context)?;
    let is_unknown = |word: &String| {
        Keyword::parse(word).is_ok_and(|keyword| keyword.is_none())
            && !word.starts_with("+-")
            && select::name_in(catalog, word).is_none()
    };
    if selectors.iter().any(is_unknown) {
        catalog = master.read_with_sources(context)?;
    }
    Ok(catalog.groups.iter().any(has_addons))
}

/// The default that applies here, which is what `++default` means.
pub fn default(context: &Context, viewer: Option<&Dialect>) -> Result<Option<Implied>> {
    let mut notes = Vec::new();
    let first = defaults(context, viewer, &mut MasterFile::default(), &mut notes).next();
    notes.iter().for_each(ui::note);
    first.transpose()
}

/// Every default that reaches the current folder, in order.
pub fn defaults(
    context: &Context,
    viewer: Option<&Dialect>,
    master: &mut MasterFile,
    notes: &mut Vec<String>,
) -> impl Iterator<Item = Result<Implied>> {
    by_each_rule(context, viewer, None, master, notes)
}

/// Each selection is read only once it is asked for, so a damaged one behind the first stops nothing.
fn by_each_rule(
    context: &Context,
    viewer: Option<&Dialect>,
    launch: Option<&CommandLine>,
    master: &mut MasterFile,
    notes: &mut Vec<String>,
) -> impl Iterator<Item = Result<Implied>> {
    let resumed = launch.and_then(|launch| Some((&launch.conversation.as_ref()?.earlier, &launch.name)));
    let mut saved = SavedDefaults::of(ProjectStore::of(context));
    order(context).into_iter().filter_map(move |rule| {
        let selectors = match (&rule, resumed) {
            (Rule::Conversation, Some((Earlier::Selection(selectors), _)))
            | (Rule::LastHere, Some((Earlier::Likely(selectors), _))) => Ok(Some(selectors.clone())),
            (Rule::LastHere, Some((Earlier::Unknown, agent))) => {
                ProjectStore::of(context).own_last(&Launcher::current(agent.as_ref()))
            }
            (Rule::Conversation | Rule::LastHere, _) => Ok(None),
            (Rule::Variable, _) => of_variable(context),
            (Rule::Saved(reach), _) => saved.get(reach),
            (Rule::Team, _) => of_team(context, viewer, master, notes),
        };
        Some(selectors.transpose()?.map(|selectors| Implied { selectors, rule }))
    })
}

fn of_variable(context: &Context) -> Result<Option<Vec<String>>> {
    let Some(value) = context.var(VARIABLE) else { return Ok(None) };
    let typed: Vec<_> = value.to_string_lossy().split_whitespace().map(str::to_owned).collect();
    let selectors = words::of_verb(&typed);
    let checked = selectors.iter().try_for_each(|word| Keyword::check_can_be_default(word));
    checked.map_err(|problem| problem.about(VARIABLE))?;
    Ok(Some(selectors).filter(|selectors| !selectors.is_empty()))
}

/// A cloned repository must not stop a plain launch, so until its default is approved, no fault in it does.
fn of_team(
    context: &Context,
    viewer: Option<&Dialect>,
    master: &mut MasterFile,
    notes: &mut Vec<String>,
) -> Result<Option<Vec<String>>> {
    let skip = |why: &dyn Display| format!("the team's default is skipped: {why}");
    let mut file = Catalog::default();
    file.add_found(known::find(&team::DIALECT, context));
    if let Some(broken) = file.broken.iter().find(|broken| broken.mentions(team::DEFAULT)) {
        notes.push(skip(&broken.problem));
    }
    notes.extend(file.team.iter().flat_map(|source| lint::ignored_team_keys(source)).map(|it| one_line(&it)));
    let Some(default) = &file.team_default else { return Ok(None) };
    if let Err(problem) = team_default::as_written(default) {
        notes.push(skip(&problem));
        return Ok(None);
    }
    let approvals = Approvals::read(context)?;
    // An approval covers what the names mean, and only the other files can tell that.
    if approvals.knows_name(team::DEFAULT) {
        let catalog = master.read_with_sources(context)?;
        let is_approved = |default: &_| !approvals.awaits(&select::proposal(catalog, [viewer], default));
        if let Some(default) = catalog.team_default.as_ref().filter(|default| is_approved(default)) {
            return team_default::selectors(catalog, viewer, default).map(Some);
        }
    }
    let path = abbreviated(default.source.path());
    notes.push(format!("the team's default in {path} is skipped until you approve it with `mcpsel trust`"));
    Ok(None)
}

/// A problem that stops nothing, with its advice.
pub fn one_line(problem: &Problem) -> String {
    format!("{problem}; {}", problem.advice())
}

impl Rule {
    /// Whether it was chosen for every agent alike, so that it must not stop one that can take no selection.
    pub fn is_for_any_agent(&self) -> bool {
        matches!(self, Self::Saved(_) | Self::Team)
    }

    /// For an error that its selection has caused.
    pub fn way_out(&self) -> String {
        let fix = match self {
            Self::Conversation | Self::LastHere => {
                "to change it, resume in a terminal with selectors such as `++default` or `++own`"
            }
            Self::Variable => "change or unset that variable",
            Self::Saved(Reach::Folder(_)) => "`mcpsel use --here --clear` in that folder forgets it",
            Self::Saved(Reach::WorkTree(_)) => "`mcpsel use --clear` forgets it",
            Self::Saved(Reach::MainCheckout(_)) => "`mcpsel use +name …` gives this worktree its own",
            Self::Saved(Reach::Everywhere) => "`mcpsel use --global --clear` forgets it",
            Self::Team => "`mcpsel use +name …` gives you your own",
        };
        format!("this is from {self}; {fix}")
    }
}

impl Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Conversation => f.write_str("this conversation's selection"),
            Self::LastHere => f.write_str("the agent's last selection here"),
            Self::Variable => write!(f, "the value of {VARIABLE}"),
            Self::Saved(reach) => write!(f, "the default for {reach}"),
            Self::Team => f.write_str("the team's default in .mcpsel.json"),
        }
    }
}

impl Display for Implied {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, {}", shell_line(&self.selectors), self.rule)
    }
}
