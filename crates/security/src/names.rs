//! From a principal to a user's name: the rules of `hadoop.security.auth_to_local`.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

/// `DEFAULT`, or `RULE:[PARTS:FORMAT](FILTER)s/FROM/TO/g`, whose filter and replacement are optional.
/// Either may end in `/L`.
static RULE: LazyLock<Regex> = LazyLock::new(|| {
    let rule = r"RULE:\[(?<parts>\d+):(?<format>[^\]]*)\](?:\((?<filter>[^)]*)\))?";
    let replacement = r"(?:s/(?<from>[^/]*)/(?<to>[^/]*)/(?<all>g)?)?";
    Regex::new(&format!(r"^(?:DEFAULT|{rule}{replacement})/?(?<lower>L)?\s*")).expect("it is valid")
});
/// In a format, and in Java's replacements.
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(\d*)|\\(.)").expect("it is valid"));

/// The rules, of which the first that applies gives the name.
#[derive(Clone, Debug)]
pub struct NameRules {
    rules: Vec<Rule>,
    default_realm: String,
    /// Whether a principal that no rule shortens stays as it is, rather than being refused.
    is_lenient: bool,
}

#[derive(Clone, Debug)]
enum Rule {
    /// The first part, in the default realm.
    Default,
    Pattern {
        parts: usize,
        format: String,
        filter: Option<Regex>,
        /// With how many matches are replaced, where 0 is all.
        replacement: Option<(Regex, String, usize)>,
        lowers: bool,
    },
}

impl NameRules {
    /// What Hadoop has while Kerberos is off: the first part, whatever the realm.
    pub const SIMPLE: &str = "RULE:[1:$1] RULE:[2:$1] DEFAULT";

    /// `is_lenient` is Hadoop's mechanism `mit`.
    pub fn parse(text: &str, default_realm: &str, is_lenient: bool) -> Result<Self, String> {
        let (mut rest, mut rules) = (text.trim(), Vec::new());
        while !rest.is_empty() {
            let quoted = rest.split_whitespace().next().unwrap_or_default();
            let found = RULE.captures(rest).ok_or_else(|| format!("{quoted:?} is no rule"))?;
            rules.push(Rule::of(&found).map_err(|why| format!("in {quoted:?}, {why}"))?);
            rest = &rest[found[0].len()..];
        }
        Ok(Self { rules, default_realm: default_realm.to_owned(), is_lenient })
    }

    /// The user that a principal stands for. A plain name stays as it is.
    pub fn short_name(&self, principal: &str) -> Result<String, String> {
        if !principal.contains(['/', '@']) {
            return Ok(principal.to_owned());
        }
        let (name, realm) = principal.split_once('@').unwrap_or((principal, ""));
        let parts = Vec::from_iter([realm].into_iter().chain(name.split('/')));
        if parts.len() > 3 || parts[1..].contains(&"") || realm.contains(['/', '@']) {
            return Err(format!("Malformed Kerberos name: {principal}"));
        }
        match self.rules.iter().find_map(|rule| rule.apply(&parts, &self.default_realm)) {
            Some(name) if !name.is_empty() && (self.is_lenient || !name.contains(['/', '@'])) => {
                Ok(name)
            }
            Some(name) => Err(format!("Non-simple name {name} after auth_to_local rule")),
            None if self.is_lenient => Ok(principal.to_owned()),
            None => Err(format!("No rules applied to {principal}")),
        }
    }
}

impl Rule {
    fn of(found: &Captures) -> Result<Self, String> {
        let text = |name| found.name(name).map(|it| it.as_str());
        let Some(format) = text("format") else { return Ok(Self::Default) };
        let parts = found["parts"].parse().map_err(|_| "there are too many parts")?;
        let is_missing = |it: Captures| {
            it.get(1).is_some_and(|it| !it.as_str().parse().is_ok_and(|it: usize| it <= parts))
        };
        if REFERENCE.captures_iter(format).any(is_missing) {
            return Err(format!("the format names a part beyond ${parts}"));
        }
        let compile = |pattern: &str| Regex::new(pattern).map_err(|why| why.to_string());
        let filter = text("filter").map(|it| compile(&format!("^(?:{it})$"))).transpose()?;
        let replacement = text("from").map(compile).transpose()?.map(|from| {
            let to = REFERENCE.replace_all(&found["to"], |it: &Captures| match it.get(1) {
                Some(group) => format!("${{{}}}", group.as_str()),
                None => it[2].replace('$', "$$"),
            });
            (from, to.into_owned(), usize::from(text("all").is_none()))
        });
        Ok(Self::Pattern {
            parts,
            format: format.to_owned(),
            filter,
            replacement,
            lowers: text("lower").is_some(),
        })
    }

    /// `given` is the realm and then the parts.
    fn apply(&self, given: &[&str], default_realm: &str) -> Option<String> {
        let Self::Pattern { parts, format, filter, replacement, lowers } = self else {
            return (given[0] == default_realm).then(|| given[1].to_owned());
        };
        if given.len() - 1 != *parts {
            return None;
        }
        let mut name = REFERENCE.replace_all(format, |it: &Captures| {
            let part =
                it.get(1).and_then(|number| given.get(number.as_str().parse::<usize>().ok()?));
            part.map_or(it[0].to_owned(), |part| (*part).to_owned())
        });
        if filter.as_ref().is_some_and(|filter| !filter.is_match(&name)) {
            return None;
        }
        if let Some((from, to, limit)) = replacement {
            name = from.replacen(&name, *limit, &**to).into_owned().into();
        }
        Some(if *lowers { name.to_lowercase() } else { name.into_owned() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_rule_that_applies_gives_the_name() {
        let text = r"RULE:[2:$1@$0]([rn]m@A\.TEST)s/.*/yarn/
            RULE:[1:$1@$0](.*@CORP\.TEST)s/@.*///L
            RULE:[2:$2;$1](admin;.*)s/^(\w+);(\w+)$/$2_$1x/
            RULE:[1:$1@$0](.*@DOTS\.TEST)s/\.|@.*//gRULE:[1:$1@$0](.*@KEPT\.TEST) DEFAULT";
        let rules = NameRules::parse(text, "A.TEST", false).unwrap();
        for (principal, expected) in [
            ("nm/node7@A.TEST", Ok("yarn")),
            ("xnm/node7@A.TEST", Ok("xnm")),
            ("Ann@CORP.TEST", Ok("ann")),
            ("bo/admin@B.TEST", Ok("bo_adminx")),
            ("a.b.c@DOTS.TEST", Ok("abc")),
            ("cy@A.TEST", Ok("cy")),
            ("cy", Ok("cy")),
            ("cy@B.TEST", Err("No rules applied to cy@B.TEST")),
            ("cy@KEPT.TEST", Err("Non-simple name cy@KEPT.TEST after auth_to_local rule")),
            ("a/b/c@A.TEST", Err("Malformed Kerberos name: a/b/c@A.TEST")),
            ("@A.TEST", Err("Malformed Kerberos name: @A.TEST")),
        ] {
            assert_eq!(rules.short_name(principal).as_deref().map_err(String::as_str), expected);
        }
        let lenient = NameRules::parse(text, "A.TEST", true).unwrap();
        assert_eq!(lenient.short_name("cy@B.TEST").unwrap(), "cy@B.TEST");
    }

    #[test]
    fn a_rule_that_is_not_understood_is_refused() {
        for text in
            ["DEFAULT RULE", "RULE:[1:$2]", "RULE:[1:$1](?<=a)", "RULE:[1:$1]s/[/x/", "RULE:[1:$]"]
        {
            assert!(NameRules::parse(text, "A.TEST", false).is_err(), "{text}");
        }
    }
}
